//! The manual is true: its examples print what it says, and its links lead somewhere.
//!
//! `DFC_PAGES=reference/time` checks only the pages whose path has that text.

mod example;
mod page;

use crate::workspace;
use example::Crate;
use page::Page;

fn chosen_pages() -> impl Iterator<Item = Page> {
    let wanted = std::env::var("DFC_PAGES").unwrap_or_default();
    Page::all().into_iter().filter(move |page| page.name.contains(&wanted))
}

#[test]
#[ignore = "slow"]
fn every_example_prints_what_the_manual_says() {
    let (krate, mut faults, mut commands) = (Crate::new(), Vec::new(), 0);
    for page in chosen_pages().filter(|page| !page.name.starts_with("internals/")) {
        // Each later chapter of the guide goes on with the files of the one before.
        if !page.name.starts_with("guide/") || page.name == "guide/first.md" {
            krate.clear();
        }
        commands += krate.follow(&page, &mut faults);
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
    assert!(commands > 0);
}

#[test]
fn every_flow_is_formatted() {
    for page in chosen_pages() {
        for block in page.blocks.iter().filter(|block| block.language() == "df") {
            let formatted = dfc::tools::format("flow", &block.text).unwrap();
            assert!(formatted == block.text, "{}:{} should be\n{formatted}", page.name, block.line);
        }
    }
}

#[test]
fn every_link_leads_to_a_page_or_a_heading() {
    let mut broken = Vec::new();
    for page in chosen_pages().chain(["../README.md", "../CHANGELOG.md", "SUMMARY.md"].map(Page::read)) {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path() } else { page.path().with_file_name(file) };
            // The built book has only what is under `docs`.
            let root = if page.name.starts_with("..") { workspace().to_owned() } else { workspace().join("docs") };
            let is_there = target.canonicalize().is_ok_and(|it| it.starts_with(root.canonicalize().unwrap()));
            if !is_there || !heading.is_empty() && !Page::read(target.to_str().unwrap()).has_heading(heading) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_summary_lists_every_page() {
    let listed = Page::read("SUMMARY.md").links;
    let files = walkdir::WalkDir::new(workspace().join("docs")).into_iter().map(Result::unwrap);
    for file in files.filter(|it| it.path().extension().is_some_and(|it| it == "md") && it.file_name() != "SUMMARY.md")
    {
        assert!(listed.iter().any(|name| workspace().join("docs").join(name) == file.path()), "{file:?}");
    }
}
