//! `stored/checkpoint-1` is a job of `ledger.df` that was killed half way through its input. It is never written again.

use std::fs;

use dfc_tests::workspace;

use crate::{books, outcome, start};

#[test]
fn what_was_stored_in_format_1_resumes() {
    let (folder, stored) = (books(3000), workspace().join("tests/stored/checkpoint-1"));
    let (folder, job) = (folder.path(), folder.path().join("books.0.dfc-job"));
    let expected = outcome(folder, start(folder, "run"));
    // A job that started over would find a bad first line.
    let input = fs::read_to_string(folder.join("input")).unwrap().replacen('0', "?", 1);
    fs::write(folder.join("input"), input).unwrap();
    for way in ["run", "threads 2", &format!("cluster {} 0 2", dfc_tests::free_ports(1)[0])] {
        fs::create_dir(&job).and_then(|()| fs::copy(stored.join("checkpoint"), job.join("checkpoint"))).unwrap();
        assert!(outcome(folder, start(folder, way)) == expected, "{way}");
    }
}
