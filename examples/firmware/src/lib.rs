//! A knock detector for a microcontroller. Linking it fails if anything in it needs an allocator.
#![no_std]

use spin::mutex::SpinMutex;

mod knock {
    dfc_runtime::include_flow!("knock");
}

/// `Flow::new` is `const`, so the queues are in static memory and never on the stack.
static FLOW: SpinMutex<knock::Flow<App>> = SpinMutex::new(knock::Flow::new(App, knock::State { knocks: 0 }));

const _: () = assert!(knock::Flow::<App>::MEMORY <= 512, "the flow has outgrown its share of the memory");

struct App;

impl knock::Nodes for App {
    fn energy(&self, x: &[i16; 64]) -> u64 {
        x.iter().map(|sample| u64::from(sample.unsigned_abs()).pow(2)).sum()
    }

    fn compare(&self, energy: u64, level: u64) -> knock::CompareOut {
        knock::CompareOut { is_knock: energy > 8 * level, level: (7 * level + energy) / 8 }
    }

    fn count(&self, knocks: &mut u32) {
        *knocks = knocks.wrapping_add(1);
    }
}

/// Takes one sample, and gives the number of knocks so far.
#[unsafe(no_mangle)]
pub extern "C" fn knock_sample(x: i16) -> u32 {
    let mut flow = FLOW.lock();
    flow.push_sample(x);
    flow.state().knocks
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
