//! What each pass makes of a flow.

use std::fs;

use crate::{Folder, workspace};

#[test]
fn each_pass_has_a_snapshot() {
    for (name, options) in
        [("joins", "--threads"), ("held", "--threads"), ("keyed", "--cluster"), ("modules", ""), ("feedback", "")]
    {
        let folder = Folder::with_flow(fs::read(workspace().join(format!("tests/flows/{name}.df"))).unwrap());
        let dump = folder.dfc(&format!("dump flow.df {options}"), 0).0;
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, dump);
        });
    }
}

#[test]
fn the_traced_flow_has_the_dumps_that_its_page_shows() {
    let page = fs::read_to_string(workspace().join("docs/internals/trace.md")).unwrap();
    let blocks = |language| page.split("```").filter_map(move |block| block.strip_prefix(language));
    let dump = Folder::with_flow(blocks("df\n").next().unwrap()).dfc("dump flow.df --threads", 0).0;
    assert_eq!(blocks("text\n").collect::<String>(), dump);
}
