//! Reads the code blocks, the links and the headings of a page.

use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::workspace;

pub struct Page {
    /// The path from `docs`.
    pub name: String,
    pub blocks: Vec<Block>,
    pub links: Vec<String>,
    headings: Vec<String>,
}

pub struct Block {
    /// What follows the opening fence: a language, and then options.
    pub info: String,
    pub text: String,
    pub line: usize,
}

impl Block {
    pub fn language(&self) -> &str {
        self.info.split(' ').next().unwrap()
    }

    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.info.split(' ').skip(1)
    }
}

impl Page {
    /// The pages in the order of the book.
    pub fn all() -> Vec<Self> {
        Self::read("SUMMARY.md").links.iter().map(|name| Self::read(name)).collect()
    }

    pub fn read(name: &str) -> Self {
        let mut page = Self { name: name.to_owned(), blocks: Vec::new(), links: Vec::new(), headings: Vec::new() };
        let markdown = fs::read_to_string(page.path()).expect(name);
        let (mut text, mut info) = (String::new(), String::new());
        for (event, range) in Parser::new_ext(&markdown, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(words))) => {
                    (text, info) = (String::new(), words.into_string());
                }
                Event::Text(more) | Event::Code(more) => text.push_str(&more),
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::End(TagEnd::CodeBlock) => {
                    let line = markdown[..range.start].lines().count() + 1;
                    page.blocks.push(Block { info: info.clone(), text: text.clone(), line });
                }
                _ => {}
            }
        }
        page
    }

    pub fn path(&self) -> PathBuf {
        workspace().join("docs").join(&self.name)
    }

    /// Whether a heading has this anchor, as mdBook and GitHub make them.
    pub fn has_heading(&self, anchor: &str) -> bool {
        let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
        self.headings.iter().any(|it| it.to_lowercase().replace(' ', "-").chars().filter(is_kept).eq(anchor.chars()))
    }
}
