//! `dfc graph`.

use std::fs;
use std::path::Path;

use dfc::Error;
use dfc::tools::{Format, Picture};

use crate::arguments::{Flow, MessageFormat};
use crate::{print, show, tell};

/// Gives the exit status. A faulty flow is drawn all the same.
pub fn run(flow: &Flow, output: Option<&Path>, format: Option<Format>, profile: Option<&Path>) -> Result<u8, Error> {
    let output = output.filter(|&output| output != Path::new("-"));
    let format =
        match (format, output.and_then(Path::extension).map(|it| it.to_string_lossy().to_lowercase()).as_deref()) {
            (Some(format), _) => format,
            (_, None) if profile.is_some() => Format::Html,
            (_, None | Some("svg")) => Format::Svg,
            (_, Some("dot" | "gv")) => Format::Dot,
            (_, Some("mermaid" | "mmd")) => Format::Mermaid,
            (_, Some("htm" | "html")) => Format::Html,
            (_, Some(other)) => {
                return Err(Error::Call(format!(
                    "dfc writes .svg, .dot, .mmd and .html, but not .{other}: choose one with --format"
                )));
            }
        };
    let read = |path: &Path| {
        fs::read_to_string(path).map_err(|error| Error::Call(format!("cannot read {}: {error}", path.display())))
    };
    let (source, profile) = (flow.read()?, profile.map(read).transpose()?);
    // A page says what limits the speed-up, which takes the stages, even if the run had none.
    let staged = profile.as_ref().and_then(|_| Picture::new(flow.compiler().threads(), &source).ok());
    let staged = staged.filter(|(.., is_faulty)| !is_faulty);
    let (mut picture, diagnostics, is_faulty) = staged.map_or_else(|| Picture::new(&flow.compiler(), &source), Ok)?;
    show(&diagnostics, MessageFormat::Human);
    let text = picture.write(format, profile.as_deref())?;
    picture.warning(format, &text).iter().for_each(|warning| tell(format_args!("warning: {warning}")));
    match output {
        Some(output) => dfc::tools::write_own(output, &text, |old| Picture::is_own(&String::from_utf8_lossy(old)))?,
        None => print(&text)?,
    }
    Ok(is_faulty.into())
}
