//! Choices and named pieces.

use dfc_tests::Log;

mod choices {
    dfc_runtime::include_flow!("choices");
}

impl choices::Nodes for Log {
    fn rush(&self, _: &str) -> &'static str {
        "rush"
    }

    fn ship(&self, _: &str) -> &'static str {
        "ship"
    }

    fn post(&self, _: &str) -> &'static str {
        "post"
    }

    fn stamp(&self, _: &str) {
        self.add("stamp");
    }

    fn audit(&self, size: u64) {
        self.add(format!("audit {size}"));
    }

    fn finish(&self, route: &str, name: String) {
        self.add(format!("{route} {name}"));
    }

    fn is_large(&self, size: u64) -> bool {
        self.add("asked");
        size >= 1000
    }
}

#[test]
fn the_first_line_that_matches_wins_and_a_condition_is_asked_once() {
    let mut flow = choices::Flow::new(Log::default(), choices::State {});
    let mut route = |size, name: &str, urgent| {
        flow.push_in(size, name.into(), urgent);
        flow.nodes().take()
    };
    assert_eq!(route(5000, "a", true), "rush a, audit 5000");
    assert_eq!(route(5000, "box", false), "asked, audit 5000");
    assert_eq!(route(5000, "b", false), "asked, ship b, audit 5000");
    assert_eq!(
        route(5, "c", false),
        "asked, stamp, post c, audit 5",
        "every node of a piece fires, then what follows it"
    );
    assert_eq!(route(5, "lost", false), "asked, audit 5");
    assert_eq!(flow.finish().unwrap().dropped("Route"), 2);
}
