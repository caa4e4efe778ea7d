//! Chunks from a source, from a door, and from a node in the middle.

use std::iter::repeat_with;

use crate::{agreed, outsiders};

flows!(slices);
flows!(packets);

#[test]
fn a_slice_of_any_length_gives_the_same_results_on_a_small_stack() {
    assert!(outsiders("slices").is_empty());
    let mut rng = fastrand::Rng::with_seed(1);
    let lengths: Vec<usize> = repeat_with(|| rng.usize(..50)).take(30).chain([0, 70_001, 1, 2]).collect();
    let values: Vec<i64> = repeat_with(|| rng.i64(0..1000)).take(lengths.iter().sum()).collect();
    let mut sum = 0;
    let expected = values.windows(3).step_by(2).map(|x| {
        sum += x[1];
        x[2] - x[0] + sum
    });
    let expected: Vec<i64> = expected.collect();
    macro_rules! state {
        ($build:ident) => {{
            let all = values.iter().map(|&value| slices::$build::Level { value }).collect::<Vec<_>>().leak();
            slices::$build::Flow::new(
                (),
                slices::$build::State { all, lengths: lengths.clone().into_iter(), kept: Vec::new() },
            )
        }};
    }
    let run_all = || {
        let mut single = state!(single);
        single.run().unwrap();
        let in_blocks =
            [None, Some(dfc_runtime::Threads::new(2)), Some(dfc_runtime::Threads::new(3).batch(40))].map(|threads| {
                let mut flow = state!(blocks);
                if let Some(threads) = threads { flow.run_threads(threads) } else { flow.run() }.unwrap();
                flow.into_state().kept
            });
        agreed(in_blocks.into_iter().chain([single.into_state().kept]).collect())
    };
    let kept = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(128 << 10).spawn_scoped(scope, run_all).unwrap().join()
    });
    assert!(kept.unwrap() == expected);
}

#[test]
fn doors_and_decoders_feed_one_filter_in_their_order() {
    assert_eq!(outsiders("packets"), ["Packet"]);
    let frame = std::array::from_fn(|index| i32::try_from(index).unwrap());
    let all = [&[7][..], &frame, &[97, 98, 99, 100, 101], &frame].concat();
    let expected: Vec<i32> = all.windows(4).step_by(3).map(|x| x.iter().sum()).collect();
    macro_rules! push_all {
        ($to:expr) => {
            _ = (
                $to.push_frame(frame),
                $to.push_packet(&b"abcde"[..]),
                $to.push_packet(&b"\xff"[..]),
                $to.push_packet(&b""[..]),
                $to.push_frame(frame),
            )
        };
    }
    let mut single = packets::single::Flow::new((), packets::single::State { kept: Vec::new() });
    let [mut direct, mut threaded] =
        [(); 2].map(|()| packets::blocks::Flow::new((), packets::blocks::State { kept: Vec::new() }));
    push_all!(single);
    push_all!(direct);
    let doors = threaded.doors();
    let pusher = std::thread::spawn(move || push_all!(doors));
    assert_eq!(threaded.run_threads(2).unwrap().failures("Decode"), 1);
    pusher.join().unwrap();
    assert_eq!(agreed(vec![single.into_state().kept, direct.into_state().kept, threaded.into_state().kept]), expected);
}
