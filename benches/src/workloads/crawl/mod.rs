//! The crawler example beside the same program on plain tokio: their time on a site of the file server's, and their lines.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../../../examples/crawler/src/main.rs"]
mod example;
#[expect(dead_code, reason = "its `main` is there to be counted")]
mod plain;

use std::fs;

use dfc_runtime::Stop;

use super::{lines, server};
use crate::race::race;

const PAGES: usize = 2000;

pub fn run() {
    let (folder, stop) = (tempfile::tempdir().expect("a temporary folder"), Stop::new());
    for page in 0..PAGES {
        let links = [2 * page, 2 * page + 1, page / 2].map(|to| format!("<a href='{}.html'>a page</a>", to % PAGES));
        fs::write(folder.path().join(format!("{page}.html")), links.concat()).expect("the folder has room");
    }
    let site = fileserver::Site::open(folder.path()).expect("the folder is there");
    let address = server::start(site, &stop, async |it, site, stop| drop(fileserver::serve(it, site, stop).await));
    let size_after = |crawl: &dyn Fn(crawler::Job) -> Result<(), Box<dyn std::error::Error>>| {
        let file = tempfile::NamedTempFile::new().expect("a temporary file");
        let arguments = [format!("http://{address}/0.html").into(), file.path().into(), "1e9".into()];
        crawler::Job::from_arguments(arguments.into_iter()).and_then(crawl).expect("the site is sound");
        let stored = rusqlite::Connection::open(&file).expect("it is a database");
        stored.query_row("SELECT sum(length(body)) FROM pages", [], |row| row.get(0)).expect("it has pages")
    };
    race(
        "crawler",
        PAGES,
        &[
            ("plain tokio", &|| size_after(&|job| plain::crawl(job, &tokio::sync::Notify::new()))),
            ("dfc", &|| size_after(&|job| example::crawl(job, Stop::new()))),
        ],
    );
    stop.stop();
    let flow = lines(include_str!("../../../../examples/crawler/src/crawler.df"));
    let program = lines(include_str!("../../../../examples/crawler/src/main.rs"));
    println!("  lines: {} on plain tokio, {flow} + {program} with dfc", lines(include_str!("plain.rs")));
}
