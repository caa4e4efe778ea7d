use dfc_runtime::Threads;

mod flow {
    dfc_runtime::include_flow!("keyed_threads");
}

/// The first event that fails before the aggregates.
struct App(u64);

impl flow::Nodes for App {
    fn next(&self, numbers: &mut std::ops::Range<u64>) -> Option<u64> {
        numbers.next()
    }

    fn draw(&self, number: u64) -> Result<flow::DrawOut, dfc_runtime::Error> {
        let mut rng = fastrand::Rng::with_seed(number);
        if number >= self.0 && number.is_multiple_of(7) {
            return Err(number.to_string().into());
        }
        let (id, amount) = (rng.u64(..100) << rng.choice([0, 0, 40]).unwrap(), rng.u64(..) >> rng.u8(..20));
        Ok(flow::DrawOut { name: format!("name {}", rng.u8(..50)), id, x: rng.f64(), amount })
    }

    fn trace(&self, name: &str, id: u64, average: f64, total: u64, trace: &mut Vec<(String, u64, u64, u64)>) {
        trace.push((name.to_owned(), id, average.to_bits(), total));
    }

    fn leave(&self, id: u64, n: u64, left: &mut Vec<(u64, u64)>) {
        left.push((id, n));
    }
}

fn outcome(first_failure: u64, threads: Option<Threads>, is_watched: bool) -> impl PartialEq {
    let state = flow::State { numbers: 0..4000, trace: Vec::new(), left: Vec::new() };
    let mut flow = flow::Flow::new(App(first_failure), state);
    let watch = is_watched.then(|| flow.watch_by_id());
    let error = match threads {
        Some(threads) => flow.run_threads(threads),
        None => flow.run(),
    };
    let (error, names, ids) = (error.unwrap_err(), flow.read_by_name().to_vec(), flow.read_by_id().to_vec());
    assert_eq!(error.node(), if first_failure < 100 { "Draw" } else { "ById" });
    assert!(ids.iter().all(|&(id, values)| flow.read_by_id().get(id) == Some(values)));
    assert!(watch.is_none_or(|watch| watch.read().to_vec() == ids));
    let flow::State { trace, left, .. } = flow.into_state();
    assert!(left.iter().filter(|(_, n)| *n == 9).count() > 100 && left.len() > ids.len());
    (error.to_string(), error.report().clone(), names, ids, trace, left)
}

#[test]
fn partitions_give_the_sequential_results_bit_for_bit() {
    for first_failure in [5, 3000] {
        let sequential = outcome(first_failure, None, false);
        for (index, threads) in crate::settings().chain([64, 5000].map(|size| Threads::new(3).batch(size))).enumerate()
        {
            assert!(outcome(first_failure, Some(threads), index % 3 == 0) == sequential, "{threads:?}");
        }
    }
}
