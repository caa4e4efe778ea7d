use dfc_runtime::TableFull;
use dfc_tests::{Log, Tracked};

mod flow {
    dfc_runtime::include_flow!("keyed_joins_threads");
}

#[derive(Default)]
struct App(Log);

impl flow::Nodes for App {
    fn request(&self, requests: &mut Vec<(u64, u32)>) -> Option<flow::RequestOut> {
        requests.pop().map(|(id, value)| flow::RequestOut { id, request: Tracked { value, generation: 0 } })
    }

    fn response(&self, responses: &mut Vec<(u64, u32)>) -> Option<flow::ResponseOut> {
        responses.pop().map(|(id, value)| flow::ResponseOut { id, response: value.to_string() })
    }

    fn r#match(&self, id: u64, request: Tracked, response: &str) {
        assert_eq!(request.generation, 0);
        self.0.add(format!("{id}: {} {response}", request.value));
    }

    fn open(&self) -> u32 {
        1
    }

    fn close(&self) -> u32 {
        2
    }

    fn visit(&self, user: &str, day: u8, opened: u32, closed: u32) -> Result<(), dfc_runtime::Error> {
        self.0.add(format!("{user} {day} {opened} {closed}"));
        Ok(())
    }

    fn refuse(&self, user: &str, error: dfc_runtime::Error) {
        self.0.add(format!("{user}: {error}"));
    }
}

fn new(requests: &[(u64, u32)], responses: &[(u64, u32)]) -> flow::Flow<App> {
    let [requests, responses] = [requests, responses].map(|all| all.iter().rev().copied().collect());
    flow::Flow::new(App::default(), flow::State { requests, responses })
}

#[test]
fn operands_meet_first_in_first_out_and_the_rest_is_counted() {
    for threads in [None, Some(1), Some(3)] {
        let mut flow = new(&[(1, 10), (1, 11), (2, 20), (1, 12), (4, 40)], &[(3, 33), (2, 22), (1, 15), (1, 16)]);
        let report = match threads {
            Some(threads) => flow.run_threads(threads),
            None => flow.run(),
        }
        .unwrap();
        let log = flow.nodes().0.take();
        let mut pairs: Vec<&str> = log.split(", ").collect();
        pairs.sort_by_key(|pair| pair.starts_with('2'));
        assert_eq!((pairs, report.left("Match")), (vec!["1: 10 15", "1: 11 16", "2: 20 22"], 3));
    }
}

#[test]
fn a_full_table_drops_its_oldest_operand() {
    let mut flow = new(&[(1, 10), (2, 20), (3, 30)], &[(9, 99), (2, 22), (3, 33)]);
    flow.set_match_limit(2);
    let error = flow.run().unwrap_err();
    assert_eq!(flow.nodes().0.take(), "2: 20 22, 3: 30 33");
    assert_eq!((error.node(), error.count(), error.report().left("Match")), ("Match", 1, 1));
    assert_eq!(error.first_error().unwrap().downcast_ref::<TableFull>().unwrap().limit, 2);
}

#[test]
fn the_lines_of_a_choice_are_operands_and_a_handler_gets_the_key() {
    let mut flow = new(&[], &[]);
    flow.set_visit_limit(3);
    for (user, day, kind) in [("bob", 1, 0), ("ann", 1, 2), ("ann", 1, 0), ("ann", 2, 0), ("ann", 1, 1)] {
        flow.push_line(user, day, kind);
    }
    assert_eq!(
        flow.nodes().0.take(),
        "bob: the join's table is at its limit of 3 waiting operands, so the oldest was dropped, ann 1 1 2"
    );
    let report = flow.finish().unwrap();
    assert_eq!((report.failures("Visit"), report.left("Visit"), report.counts().count()), (1, 1, 2));
}
