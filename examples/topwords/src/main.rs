//! `topwords FILE` prints the five commonest words of a file.

dfc_runtime::include_flow!("topwords");

fn main() -> Result<(), dfc_runtime::Error> {
    let read_input = dfc_std::io::Input::open(std::env::args_os().nth(1).ok_or("usage: topwords FILE")?)?;
    Flow::new((), State { read_input }).run_threads(0)?;
    Ok(())
}
