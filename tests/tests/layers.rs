//! The source keeps its layout: no files import one another in a circle, and no pass imports a later one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use dfc_tests::workspace;

/// The compiler's folders. Each may import only those before it.
const LAYERS: [&str; 17] = [
    "ids",
    "limits",
    "diagnostic",
    "rust",
    "prelude",
    "syntax",
    "types",
    "ir",
    "resolve",
    "lower",
    "analysis",
    "place",
    "plan",
    "emit",
    "ops",
    "driver",
    "tools",
];

/// Each file under `folder`, without its tests.
fn sources(folder: &Path, all: &mut BTreeMap<PathBuf, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("bin") {
            sources(&path, all);
        } else if path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs") {
            let text = fs::read_to_string(&path).unwrap();
            all.insert(path, text.split("#[cfg(test)]").next().unwrap().to_owned());
        }
    }
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}

/// The path and the name of each item that `text` imports from its own crate.
fn imports(text: &str) -> Vec<(Vec<&str>, &str)> {
    let lines = text.split("\nuse ").skip(1).map(|rest| rest.split(';').next().unwrap());
    let own = lines.filter(|line| ["crate::", "super::", "self::"].iter().any(|start| line.starts_with(start)));
    let parts = own.map(|line| line.split_once("::{").or(line.rsplit_once("::")).unwrap());
    parts.flat_map(|(path, names)| words(names).into_iter().map(move |name| (words(path).split_off(1), name))).collect()
}

/// The public items of a file, and its own name.
fn exports<'t>(file: &'t Path, text: &'t str) -> BTreeSet<&'t str> {
    let items = text
        .lines()
        .filter(|line| line.starts_with("pub") && !line.starts_with("pub use") && !line.starts_with("pub mod"));
    let is_keyword =
        |word: &&str| ["pub", "super", "crate", "const", "fn", "struct", "enum", "trait", "type"].contains(word);
    items
        .filter_map(|line| words(line).into_iter().find(|word| !is_keyword(word)))
        .chain(file.file_stem().unwrap().to_str())
        .collect()
}

#[test]
fn no_files_import_one_another_in_a_circle() {
    for folder in ["dfc/src", "dfc-runtime/src"] {
        let mut files = BTreeMap::new();
        sources(&workspace().join(folder), &mut files);
        let exported: Vec<_> = files.iter().map(|(file, text)| (file, exports(file, text))).collect();
        let mut needs: BTreeMap<&PathBuf, BTreeSet<&PathBuf>> = BTreeMap::new();
        for (file, text) in &files {
            let nearest = |(path, name): (Vec<&str>, &str)| {
                let is_on_path =
                    |other: &Path| path.iter().all(|word| other.with_extension("").iter().any(|own| own == *word));
                let found = exported
                    .iter()
                    .filter(|(other, names)| names.contains(name) && *other != file && is_on_path(other));
                found
                    .map(|it| it.0)
                    .max_by_key(|other| other.iter().zip(file).take_while(|(one, two)| one == two).count())
            };
            needs.insert(file, imports(text).into_iter().filter_map(nearest).collect());
        }
        assert!(needs.values().flatten().count() > files.len());
        // Files that need none of the rest, or that none of the rest need, are on no circle.
        while let Some(free) = needs
            .iter()
            .find(|(file, own)| own.is_empty() || needs.values().all(|it| !it.contains(*file)))
            .map(|it| *it.0)
        {
            needs.remove(free);
            needs.values_mut().for_each(|own| _ = own.remove(free));
        }
        assert!(needs.is_empty(), "{needs:#?}");
    }
}

#[test]
fn no_pass_imports_a_later_one() {
    let (root, mut files) = (workspace().join("dfc/src"), BTreeMap::new());
    sources(&root, &mut files);
    for (file, text) in files.iter().filter(|(file, _)| !file.ends_with("lib.rs")) {
        let folder = file.strip_prefix(&root).unwrap().with_extension("");
        let layer = LAYERS.iter().position(|layer| folder.starts_with(layer)).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let mut named =
            code.flat_map(|line| line.split("crate::").skip(1)).filter_map(|rest| words(rest).first().copied());
        assert_eq!(named.find(|name| LAYERS[layer + 1..].contains(name)), None, "{}", file.display());
    }
}
