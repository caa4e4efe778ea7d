//! Modules and plugins, also as OFlux writes them.

use dfc_runtime::GuardMap;
use dfc_tests::{Log, ns};

#[derive(Default)]
struct App(Log);

mod modules {
    dfc_runtime::include_flow!("modules_threads");
}

impl modules::Nodes for App {
    fn step(&self, n: u32, seen: u32) {
        self.0.add(format!("{n}/{seen}"));
    }
}

impl modules::FilterNodes for App {
    fn step(
        &self,
        n: u32,
        seen: &mut u32,
        total: &mut Option<u32>,
    ) -> Result<modules::FilterStepOut, dfc_runtime::Error> {
        (*seen, *total) = (*seen + 1, Some(total.unwrap_or(0) + n));
        Ok(modules::FilterStepOut { n: n / 2, seen: *seen })
    }

    fn is_odd(&self, n: u32) -> bool {
        n % 2 == 1
    }
}

impl modules::TwiceNodes for App {
    fn start(&self, numbers: &mut std::ops::Range<u32>) -> Option<u32> {
        numbers.next()
    }
}

#[test]
fn instances_have_their_own_state_and_share_what_where_says() {
    for threads in [None, Some(3)] {
        let state = modules::State {
            totals: GuardMap::new(),
            left_second_totals: GuardMap::new(),
            left_numbers: 0..8,
            right_numbers: 11..16,
            left_first_seen: 0,
            left_second_seen: 0,
            right_first_seen: 0,
            right_second_seen: 100,
        };
        let mut flow = modules::Flow::new(App::default(), state);
        match threads {
            Some(threads) => flow.run_threads(threads).unwrap(),
            None => flow.run().unwrap(),
        };
        let (log, state) = (flow.nodes().0.take(), flow.state());
        let mut lines: Vec<&str> = log.split(", ").collect();
        lines.sort_unstable();
        assert_eq!(lines, ["0/1", "1/2", "3/102"]);
        assert_eq!((state.left_first_seen, state.right_first_seen), (4, 3));
        assert_eq!((state.totals.get(()), state.left_second_totals.get(())), (Some(&(16 + 39 + 12)), Some(&4)));
        assert_eq!([flow.read_left_sizes().unwrap().largest, flow.read_right_sizes().unwrap().largest], [7, 15]);
    }
}

mod plugins {
    dfc_runtime::include_flow!("plugins");
}

impl plugins::Nodes for App {
    fn serve(&self, id: u32) {
        self.0.add(format!("serve {id}"));
    }

    fn quiet(&self, _: u32) {}
}

impl plugins::CacheNodes for App {
    fn serve(&self, id: u32, hits: &mut Vec<plugins::CacheEntry>) {
        hits.push(plugins::CacheEntry { id: id.try_into().unwrap() });
        self.0.add(format!("cache {id}"));
    }

    fn applies(&self, _: u32) -> bool {
        true
    }
}

impl plugins::AuditNodes for App {
    fn serve(&self, id: u32, hits: &mut Vec<plugins::AuditEntry>) {
        hits.push(plugins::AuditEntry { id: 0 });
        self.0.add(format!("audit {id}"));
    }

    fn note(&self, id: u32) {
        self.0.add(format!("note {id}"));
    }

    fn applies(&self, id: u32) -> bool {
        id % 2 == 1
    }
}

#[test]
fn plugins_go_ahead_of_the_flow_and_of_those_that_they_name() {
    let mut flow =
        plugins::Flow::new(App::default(), plugins::State { Cache_hits: Vec::new(), Audit_hits: Vec::new() });
    [1, 2, 5, 20, 50].into_iter().for_each(|id| flow.push_request(id));
    let log = "audit 1, cache 2, note 2, cache 5, note 5, serve 20, note 20, serve 50, note 50, note 50";
    assert_eq!(flow.nodes().0.take(), log);
    assert_eq!([flow.state().Cache_hits.len(), plugins::CACHE_LIMIT, plugins::AUDIT_LIMIT], [2, 10, 4]);
}

mod server {
    dfc_runtime::include_flow!("oflux_server");
}

impl server::Nodes for App {
    fn bump(
        &self,
        a: i32,
        _: i32,
        _: String,
        _: &ns::Box<i32>,
        g: Option<&mut Option<i32>>,
        state: Option<&mut Option<ns::Box<u64>>>,
        n: Option<&mut Option<String>>,
        boxed: Option<&ns::Box<i32>>,
    ) -> i32 {
        self.0.add(format!("{g:?} {} {} {boxed:?}", state.is_some(), n.is_some()));
        g.into_iter().for_each(|g| *g = Some(100));
        n.into_iter().for_each(|n| *n = Some("named".to_owned()));
        a
    }

    fn chained(&self, id: i32, _: Option<&ns::Box<i32>>, g: &mut Option<i32>) -> i32 {
        *g = Some(id);
        id
    }

    fn unused(&self, _: &str, _: f64) {}

    fn x(&self, id: i32) -> i32 {
        -id
    }

    fn is_null(&self, p: Option<()>) -> bool {
        p.is_none()
    }

    fn is_large(&self, value: Option<&i32>) -> bool {
        value > Some(&50)
    }

    fn is_zero(&self, id: i32) -> bool {
        id == 0
    }

    fn is_wanted(&self, a: i32, _: Option<&i32>) -> bool {
        a == 3
    }
}

impl server::StoreNodes for App {}

impl server::OuterNodes for App {
    fn done(&self, id: i32) {
        self.0.add(format!("done {id}"));
    }
}

impl server::UserNodes for App {
    fn peek(&self, id: i32, seen: Option<Option<&i32>>) -> i32 {
        self.0.add(format!("peek {seen:?}"));
        id
    }

    fn offset(&self) -> i32 {
        70
    }

    fn enabled(&self) -> bool {
        true
    }
}

#[test]
fn the_forms_of_oflux_mean_what_they_do_there() {
    let state = server::State {
        Names: GuardMap::new(),
        Boxes: [(2, ns::Box(70))].into_iter().collect(),
        a_b_g: GuardMap::new(),
        a_b_State: GuardMap::new(),
        m_g: GuardMap::new(),
        m_State: GuardMap::new(),
    };
    let mut flow = server::Flow::new(App::default(), state);
    let mut push = |a, b, boxed| {
        flow.push_start(a, b, "name".to_owned(), ns::Box(boxed));
        flow.nodes().0.take()
    };
    assert_eq!(push(2, 1, 2), "Some(None) false true Some(Box(70)), done -2");
    assert_eq!(push(2, 0, 2), "Some(Some(100)) true false Some(Box(70)), done -2");
    assert_eq!(push(0, 9, 5), "None false false None, peek Some(Some(2))");
    assert_eq!(push(3, 9, 5), "None true false None");
    assert_eq!(flow.state().Names.get(("name", 2)).unwrap(), "named");
    assert_eq!(
        flow.finish().unwrap_err().to_string(),
        "node Chained failed 1 time with no handler: guard boxed has no value for `->` or `*` to use"
    );
}
