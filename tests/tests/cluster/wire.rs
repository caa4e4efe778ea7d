use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

mod flow {
    dfc_runtime::include_flow!("wire_threads");
}

impl flow::Nodes for () {
    fn make(&self, _: &mut Vec<PathBuf>, left: &mut u8) -> Option<flow::MakeOut> {
        *left = left.checked_sub(1)?;
        let (n, name) = (*left, ["ant", "zebra"][usize::from(*left % 2)].into());
        let index = flow::Index { by_digest: [([n; 40], [n + 1; 50])].into(), digests: [[n + 2; 33]].into() };
        Some(flow::MakeOut {
            name,
            index,
            map: [(n, [n + 3; 64])].into(),
            shared: Arc::new([n + 4; 64]),
            rows: vec![[300; 33]; 2],
            digest: [n / 3; 40],
        })
    }

    fn note(&self, noted: &mut HashMap<u64, [u32; 64]>) {
        noted.insert(1, [2; 64]);
    }

    fn take(
        &self,
        name: Box<str>,
        index: &flow::Index,
        map: BTreeMap<u8, [u8; 64]>,
        shared: Arc<[u8; 64]>,
        rows: &[[u16; 33]],
        digest: [u8; 40],
        taken: &mut Vec<String>,
    ) -> [u8; 40] {
        taken.push(format!("{name} {:?}", (index, map, shared, rows)));
        digest
    }

    fn show(&self, n: u64, shown: &mut Vec<u64>) {
        shown.push(n);
    }
}

#[cfg(unix)]
fn path_that_is_not_unicode() -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(vec![0xff]).into()
}

#[cfg(windows)]
fn path_that_is_not_unicode() -> PathBuf {
    <std::ffi::OsString as std::os::windows::ffi::OsStringExt>::from_wide(&[0xd800]).into()
}

/// The source's state has a path that serde cannot write, which must not fail the commit.
#[test]
fn long_arrays_arrive_whole_inside_other_types() {
    let (folder, mut expected) = (tempfile::tempdir().unwrap(), [Vec::new(), Vec::new()]);
    let mut left = 4;
    while let Some(flow::MakeOut { name, index, map, shared, rows, digest }) =
        flow::Nodes::make(&(), &mut Vec::new(), &mut left)
    {
        flow::Nodes::take(&(), name, &index, map, shared, &rows, digest, &mut expected[usize::from(left % 2)]);
    }
    let states = crate::on_cluster(2, |cluster| {
        let (paths, (noted, taken, shown)) = (vec![path_that_is_not_unicode()], Default::default());
        let mut flow = flow::Flow::new((), flow::State { paths, left: 4, noted, taken, shown });
        flow.set_job(dfc_runtime::Job::new(&folder, "wire"));
        flow.run_cluster(&cluster).unwrap();
        flow.into_state()
    });
    assert_eq!([&states[0].taken[0], &states[1].taken[1]], expected.each_ref());
    assert_eq!(states[0].shown, [3, 1]);
}
