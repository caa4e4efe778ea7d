//! Regions in a flow.

use dfc_runtime::Region;
use dfc_tests::Log;

use self::regions::Cell;

mod regions {
    dfc_runtime::include_flow!("regions");
}

impl regions::Nodes for Log {
    fn build(&self, values: &[u32]) -> Region<Cell> {
        let mut list = Region::new();
        for &value in values {
            let cell = list.insert(Cell { value }).unwrap();
            list.set_next(cell, list.root()).unwrap();
            list.set_root(Some(cell)).unwrap();
        }
        list
    }

    fn grow(&self, list: &mut Region<Cell>) {
        list.push(Cell { value: 0 }).unwrap();
    }

    fn show(&self, list: &Region<Cell>) {
        self.add(list.iter().map(|cell| cell.value.to_string()).collect::<String>());
    }

    fn merge(&self, list: [Region<Cell>; 2]) -> Region<Cell> {
        let [mut first, second] = list;
        first.append(&second, |cell| cell.value != 4).unwrap();
        first
    }
}

#[test]
fn a_list_moves_is_cloned_and_is_merged_with_its_links() {
    let mut flow = regions::Flow::new(Log::default(), regions::State {});
    flow.push_build(&[1, 2]);
    flow.push_build(&[3, 4, 5]);
    assert_eq!(flow.nodes().take(), "210, 5430, 2153");
}
