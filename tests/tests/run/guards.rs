use dfc_runtime::GuardMap;
use dfc_tests::Log;

mod flow {
    dfc_runtime::include_flow!("guards");
}

#[derive(Default)]
struct App(Log);

impl flow::Nodes for App {
    fn transfer(
        &self,
        _: u64,
        _: u64,
        cents: u64,
        a: &mut Option<u64>,
        b: &mut Option<u64>,
    ) -> Result<(), dfc_runtime::Error> {
        assert_ne!(cents, 13, "unlucky");
        *a = Some(a.and_then(|a| a.checked_sub(cents)).ok_or("too poor")?).filter(|&left| left > 0);
        *b.get_or_insert(0) += cents;
        Ok(())
    }

    fn refused(&self, from: u64, error: dfc_runtime::Error) {
        self.0.add(format!("{from}: {error}"));
    }

    fn register(&self, _: String, owner: &mut Option<u64>, id: u64) {
        *owner = Some(id).filter(|&id| id > 0);
    }

    fn balance(
        &self,
        account: Option<&mut Option<u64>>,
        _: &str,
        owner: Option<&u64>,
        bank: Option<&u64>,
        fees: Option<&u64>,
        out: &mut impl dfc_runtime::Splay<String>,
    ) {
        out.extend([format!("{account:?} {owner:?} {bank:?} {fees:?}"), String::new()]);
    }

    fn note(&self, line: String, notes: Option<&mut Vec<String>>, noted: &mut u32) {
        *noted += u32::from(notes.map(|notes| notes.push(line)).is_none());
    }
}

fn new(notes: usize) -> flow::Flow<App> {
    let (accounts, fees) = ([(1, 100), (2, 5)].into_iter().collect(), [(('b', 1), 7)].into_iter().collect());
    flow::Flow::new(
        App::default(),
        flow::State { accounts, owners: GuardMap::default(), notes: vec![Vec::new(); notes], fees, noted: 0 },
    )
}

#[test]
fn entries_come_and_go_and_one_key_twice_fails_the_node() {
    let mut flow = new(1);
    [(1, 3, 30), (2, 1, 5), (1, 1, 1), (9, 1, 1)]
        .into_iter()
        .for_each(|(from, to, cents)| flow.push_transfer(from, to, cents));
    assert_eq!(flow.nodes().0.take(), "1: one key of guard accounts was asked for twice, 9: too poor");
    assert!(flow.into_state().accounts.into_iter().eq([(1, 75), (3, 30)]));
}

#[test]
fn a_key_and_an_if_see_earlier_guards_and_one_key_can_be_read_twice() {
    let mut flow = new(1);
    [("ann", 2), ("bank", 1), ("bob", 5), ("bob", 0)]
        .into_iter()
        .for_each(|(name, id)| flow.push_register(name.to_owned(), id));
    ["ann", "bob", "bank"].into_iter().for_each(|name| flow.push_balance(name));
    let lines = [
        "Some(Some(5)) Some(2) Some(1) Some(7)",
        "None None Some(1) Some(7)",
        "Some(Some(100)) Some(1) Some(1) Some(7)",
    ];
    assert_eq!(
        (&flow.state().notes[0][..], flow.state().noted, flow.state().owners.len()),
        (&lines.map(String::from)[..], 3, 2)
    );
}

#[test]
fn an_empty_pool_is_an_error_before_anything_fires() {
    let mut flow = new(0);
    (0..2).for_each(|_| flow.push_transfer(1, 2, 10));
    assert_eq!(flow.finish().unwrap_err().to_string(), "pool notes is empty: put items in it before the run");
    assert_eq!(flow.state().accounts.get(1), Some(&100));
}

#[test]
fn a_node_that_panics_gives_its_values_back() {
    let mut flow = new(1);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| flow.push_transfer(1, 2, 13))).is_err());
    assert!(flow.state().accounts.iter().eq([(&1, &100), (&2, &5)]));
}

#[test]
fn keys_and_tests_mean_what_they_do_in_c() {
    mod flow {
        dfc_runtime::include_flow!("oflux_expressions");
    }
    fn mark(seen: Option<&mut Option<i32>>, a: i32) {
        seen.into_iter().for_each(|seen| *seen = Some(a));
    }
    impl flow::Nodes for () {
        fn not(&self, a: i32, seen: Option<&mut Option<i32>>) {
            mark(seen, a);
        }

        fn star(&self, a: i32, _: &mut Option<i32>, seen: Option<&mut Option<i32>>) -> Result<(), dfc_runtime::Error> {
            mark(seen, a);
            Ok(())
        }

        fn member(
            &self,
            a: i32,
            _: &mut Option<(i32, i32)>,
            seen: Option<&mut Option<i32>>,
        ) -> Result<(), dfc_runtime::Error> {
            mark(seen, a);
            Ok(())
        }
    }
    let (values, pairs) = ([(0, 0), (5, 7)].into_iter().collect(), [(1, (0, 2))].into_iter().collect());
    let mut flow = flow::Flow::new((), flow::State { values, pairs, seen: dfc_runtime::GuardMap::default() });
    [0, 5, 1].into_iter().for_each(|a| flow.push_start(a));
    assert_eq!(flow.finish().unwrap().failures("Star"), 1);
    let seen: Vec<_> = flow.state().seen.iter().map(|(&key, &a)| (key, a)).collect();
    assert_eq!(seen, [(0, 5), (1, 0), (7, 5), (u32::MAX, 1)]);
}
