//! A knock detector. It takes made-up samples through the flow and through a loop by hand, and compares the two.
#![no_std]
#![no_main]

mod by_hand;

use core::cell::RefCell;

use cortex_m::interrupt::{self, CriticalSection, Mutex};
use cortex_m::peripheral::{Peripherals, SYST, syst::SystClkSource};
use cortex_m_semihosting::{debug, hprintln};
use panic_semihosting as _;

use self::knock::{Flow, State};

mod knock {
    dfc_runtime::include_flow!("knock");
}

/// `Flow::new` is `const`, so the queues are never on the stack. With a `State` of zeros, they take no room in flash either.
static FLOW: Mutex<RefCell<Flow<()>>> =
    Mutex::new(RefCell::new(Flow::new((), State { lower_taps: [0; 64], knocks: 0 })));
static BY_HAND: Mutex<RefCell<by_hand::Detector>> = Mutex::new(RefCell::new(by_hand::Detector::new()));

const _: () = assert!(Flow::<()>::MEMORY <= 768, "the flow has outgrown its share of the memory");

type Buffer = [i16; 32];

const SAMPLES: usize = 16_384;

fn square(x: i16) -> u64 {
    u32::from(x.unsigned_abs()).pow(2).into()
}

/// What the handler of an ADC's interrupt would call with each buffer that DMA has filled. It gives the number of knocks so far.
#[inline(never)]
fn with_flow(section: &CriticalSection, x: &Buffer) -> u32 {
    let mut flow = FLOW.borrow(section).borrow_mut();
    flow.push_samples(x);
    flow.state().knocks
}

#[inline(never)]
fn with_hand_loop(section: &CriticalSection, x: &Buffer) -> u32 {
    BY_HAND.borrow(section).borrow_mut().push(x)
}

/// A hum, a loud whistle that the filter removes, and three knocks.
fn sample(index: usize) -> i16 {
    let level = if index % 4096 < 64 && index > 4000 { 9000 } else { 200 };
    let whistle = if index % 4096 > 2000 && index % 4096 < 2300 { 5000 } else { 0 };
    (if index & 32 == 0 { level } else { -level }) + if index & 1 == 0 { whistle } else { -whistle }
}

/// Gives the knocks, and the ticks of the clock that all the samples took.
#[inline(never)]
fn measure(push: fn(&CriticalSection, &Buffer) -> u32) -> (u32, u32) {
    let (start, push) = (SYST::get_current(), core::hint::black_box(push));
    let buffers = (0..SAMPLES).step_by(32).map(|start| core::array::from_fn(|index| sample(start + index)));
    let knocks = interrupt::free(|section| buffers.fold(0, |_, buffer| push(section, &buffer)));
    (knocks, start.wrapping_sub(SYST::get_current()) & 0xff_ffff)
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut clock = Peripherals::take().expect("nothing else has taken them").SYST;
    clock.set_clock_source(SystClkSource::Core);
    clock.set_reload(0xff_ffff);
    clock.enable_counter();
    let taps = dfc_std::dsp::q15(dfc_std::dsp::low_pass(0.1));
    interrupt::free(|section| {
        FLOW.borrow(section).borrow_mut().state_mut().lower_taps = taps;
        BY_HAND.borrow(section).borrow_mut().taps = taps;
    });

    let [(_, overhead), flow, by_hand] = [|_: &_, _: &_| 0, with_flow, with_hand_loop].map(measure);
    hprintln!("{} {} {}", SAMPLES, flow.1 - overhead, by_hand.1 - overhead);
    assert_eq!((flow.0, by_hand.0), (3, 3));
    debug::exit(debug::EXIT_SUCCESS);
    loop {
        cortex_m::asm::wfi();
    }
}
