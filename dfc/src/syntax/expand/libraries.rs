//! Brings the nodes, modules and types of each imported file into the flow, under the file's name.
//!
//! A library's `use` lines are private. So each name that they bring in is written out as a whole path, except in bodies,
//! which are printed beside those lines.

use syn::ext::IdentExt;

use super::items::{hoist, imported_names, put_prefix};
use super::own_names;
use super::substitute::{Kind, Substitution};
use crate::diagnostic::Library;
use crate::prelude::*;
use crate::rust::{Namer, absolute};
use crate::syntax::ast::{File, Instance, Name, Node, Wiring};

/// What a library means by each name that a flow could give another meaning.
const PRELUDE: [(&str, &str); 5] = [
    ("Box", "dfc_runtime::internal::Box"),
    ("Option", "core::option::Option"),
    ("Result", "core::result::Result"),
    ("String", "dfc_runtime::internal::String"),
    ("Vec", "dfc_runtime::internal::Vec"),
];

/// The nodes and the instances that libraries declare. Only their instances are part of the flow.
#[derive(Default)]
pub struct Imported {
    pub nodes: Vec<Node>,
    pub instances: Vec<Instance>,
    /// Their constants and types, by their names in the flow.
    pub items: Vec<Rc<str>>,
}

/// What another file sees of a library.
struct Exports {
    /// What the names of its nodes and modules begin with, before a `::`.
    prefix: String,
    /// Its constants and types, each with its name in the flow.
    items: Vec<(Rc<str>, Ident)>,
    /// The Rust module that has the file's name.
    module: TokenStream,
}

pub fn add(file: &mut File, source: &Source) -> Fallible<Imported> {
    let (mut exports, mut prefixes, mut imported) = (HashMap::new(), Namer::default(), Imported::default());
    let (taken, mut libraries) = (rust_names(file), std::mem::take(&mut file.libraries));
    for (number, library) in &mut libraries {
        let Some(Library { root, module, .. }) = &source.files[*number].library else { continue };
        refuse_statements(library)?;
        let prefix = prefixes.fresh(&rust::local_name(module, "library")).unraw().to_string();
        let [root, module] = [root.clone(), format!("{root}::{module}")].map(|it| it.parse().unwrap_or_default());
        let mut modules = std::mem::take(&mut library.modules);
        modules.iter_mut().for_each(|module| hoist(&mut module.body, library));
        library.modules = modules;
        let own = Exports { items: put_prefix(&prefix, library), prefix, module };
        let mut substitution = of_imports(library, &exports)?;
        substitution.add("crate", root, Kind::Module);
        write_out(library, &own, &taken, substitution)?;
        qualify(library, Some(&own.prefix), &exports)?;
        imported.items.extend(own.items.iter().map(|it| it.1.to_string().into()));
        exports.insert(*number, own);
    }
    let substitution = of_imports(file, &exports)?;
    substitute(file, &substitution);
    qualify(file, None, &exports)?;
    for (_, mut library) in libraries {
        hoist(&mut library, file);
        file.modules.append(&mut library.modules);
        file.damaged.extend(library.damaged);
        imported.nodes.extend(library.nodes);
        imported.instances.extend(library.instances);
    }
    Ok(imported)
}

/// `file` and the bodies of its modules and plugins.
fn each_body(file: &mut File, mut visit: impl FnMut(&mut File)) {
    file.modules.iter_mut().chain(&mut file.plugins).for_each(|block| visit(&mut block.body));
    visit(file);
}

fn substitute(file: &mut File, substitution: &Substitution) {
    file.modules.iter_mut().for_each(|module| substitution.parameters(&mut module.generics));
    each_body(file, |body| substitution.file(body));
}

/// The names that a file's `use` lines, structs and aliases bring in.
fn rust_names(file: &mut File) -> HashSet<String> {
    let mut names = HashSet::new();
    each_body(file, |body| {
        let mut note = |name: Option<&Ident>, _: &[Ident]| names.extend(name.map(|it| it.unraw().to_string()));
        body.imports.iter().for_each(|import| imported_names(&import.value.tree, &mut Vec::new(), &mut note));
        let declared = body.records.iter().map(|it| &it.name).chain(body.type_aliases.iter().map(|it| &it.name));
        names.extend(declared.map(Name::to_string));
    });
    names
}

/// What `name::Item` means for each library that `file` imports. Any other item is one of the Rust module's, unless a `use`
/// line has brought in the same name.
fn of_imports(file: &mut File, exports: &HashMap<usize, Exports>) -> Fallible<Substitution> {
    let (mut substitution, mut seen) = (Substitution::default(), HashMap::new());
    let taken = if file.imported.is_empty() { HashSet::new() } else { rust_names(file) };
    for (name, number) in &file.imported {
        if let Some((first, _)) = seen.insert(&name.text, (name.span, number)).filter(|first| first.1 != number) {
            return Err(name
                .declared_twice(first)
                .help(format!("import one under another name, as in `as other_{name}`")));
        }
        let Some(Exports { items, module, .. }) = exports.get(number) else { continue };
        items.iter().for_each(|(old, new)| substitution.add(&format!("{name}::{old}"), new, Kind::Item));
        if !taken.contains(&*name.text) {
            substitution.add(&name.text, module, Kind::Module);
        }
    }
    Ok(substitution)
}

/// Makes the Rust of `library` independent of the names that the flow has `taken`.
fn write_out(
    library: &mut File,
    own: &Exports,
    taken: &HashSet<String>,
    mut substitution: Substitution,
) -> Fallible<()> {
    let mut imports = std::mem::take(&mut library.imports);
    imports.iter_mut().for_each(|import| substitution.syntax(&mut import.value, true));
    let hidden = PRELUDE.into_iter().filter(|(name, _)| taken.contains(*name));
    let known = hidden.chain([("Region", "dfc_runtime::Region"), ("VArray", "dfc_runtime::VArray")]);
    known.for_each(|(name, path)| substitution.add(name, absolute(path), Kind::Import));
    for import in &imports {
        let mut fault = None;
        imported_names(&import.value.tree, &mut Vec::new(), &mut |name, path| match (name, path.first()) {
            (None, _) => fault = Some("a library names each item that it uses, with no `*`"),
            (_, Some(first)) if first == "self" || first == "super" => {
                fault = Some("a library's paths begin with `crate`");
            }
            (Some(name), first) => {
                let root = first.is_some_and(|first| first != "crate").then(|| quote!(::));
                substitution.add(&name.unraw().to_string(), quote!(#root #(#path)::*), Kind::Import);
            }
        });
        fault.map_or(Ok(()), |fault| Err(Diagnostic::error(fault).at(import.span)))?;
    }
    own.items.iter().for_each(|(old, new)| substitution.add(old, new, Kind::Own));
    substitute(library, &substitution);
    let items = own
        .items
        .iter()
        .map(|(old, new)| (identifier(old), new))
        .map(|(old, new)| syn::parse_quote!(use self::#new as #old;));
    let imports: Rc<[syn::ItemUse]> = imports.into_iter().map(|import| import.value).chain(items).collect();
    each_body(library, |body| {
        body.nodes.iter_mut().flat_map(|node| &mut node.body).for_each(|body| body.library = Some(imports.clone()));
    });
    Ok(())
}

/// Gives whole names to the originals of the instances in `file` and, if it is a library with a `prefix`, to what it declares.
fn qualify(file: &mut File, prefix: Option<&str>, exports: &HashMap<usize, Exports>) -> Fallible<()> {
    let whole = |name: &mut Name| name.text = format!("{}::{name}", prefix.unwrap_or_default()).into();
    let imported =
        file.imported.iter().filter_map(|(name, number)| Some((name.text.clone(), &exports.get(number)?.prefix)));
    let (imported, mut fault): (BTreeMap<_, _>, _) = (imported.collect(), None);
    if prefix.is_some() {
        file.instances.extend(file.aliases.drain(..).map(Instance::of_alias));
        let names =
            file.nodes.iter_mut().map(|it| &mut it.name).chain(file.instances.iter_mut().map(|it| &mut it.name));
        names.chain(file.modules.iter_mut().map(|it| &mut it.name)).for_each(whole);
        file.modules.iter_mut().for_each(|module| module.is_imported = true);
    }
    each_body(file, |body| {
        let own = if prefix.is_some() { own_names(body) } else { HashSet::new() };
        let is_external = |name: &Name| body.externals.iter().any(|it| it.name().text == name.text);
        let is_outer = |name: &Name| {
            prefix.is_some() && !own.contains(&name.text) && !name.text.contains('.') && !is_external(name)
        };
        let of_library = body.aliases.extract_if(.., |alias| is_outer(&alias.original));
        body.instances.extend(of_library.map(Instance::of_alias));
        for Instance { original, .. } in &mut body.instances {
            match original.text.split_once("::").map(|(first, rest)| (first, imported.get(first), rest)) {
                Some((_, Some(library), rest)) => original.text = format!("{library}::{rest}").into(),
                Some((first, ..)) => {
                    let suggestion = Problems::default().closest(first, imported.keys().map(|name| &**name));
                    let diagnostic =
                        error!(original.span, "no library is imported as `{first}`").did_you_mean(suggestion);
                    fault.get_or_insert(diagnostic.help("a line such as `import dfc_std::io;` brings in `io::Lines`"));
                }
                None if is_outer(original) => whole(original),
                None => {}
            }
        }
    });
    fault.map_or(Ok(()), Err)
}

/// Importing a file adds nothing to a flow, so a library has no statement that would.
fn refuse_statements(library: &mut File) -> Fallible<()> {
    let first_name = |wiring: &mut Wiring| match wiring.parts() {
        ([name, ..], _) => Some(name.span),
        (_, chain) => Some(chain?.0[0].span),
    };
    let spans = (library.wiring.iter_mut().filter_map(first_name))
        .chain(library.aggregates.iter().map(|it| it.name.span))
        .chain(library.guards.iter().map(|it| it.name.span))
        .chain(library.conditions.iter().map(|it| it.name.span))
        .chain(library.shuffles.iter().map(|it| it.span))
        .chain(library.precedences.iter().flatten().map(|it| it.span))
        .chain(library.externals.iter().map(|it| it.name().span))
        .chain(library.instances.iter().filter(|it| !it.is_node).map(|it| it.name.span))
        .chain(library.plugins.iter().map(|it| it.name.span))
        .chain(library.generics.iter().map(|it| it.span));
    spans.min().map_or(Ok(()), |span| {
        Err(error!(span, "a library declares only nodes, modules, constants and types").help("put this in a module"))
    })
}
