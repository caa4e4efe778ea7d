//! `tracker` finds contacts in the slices of a made-up sonar, and merges the strong ones into tracks.

mod sonar;

mod flow {
    dfc_runtime::include_flow!("tracker");
}

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use dfc_runtime::{Region, VArray};

use self::flow::{BEAMS, Cluster, Contact, MOST, SWEEP};
use self::sonar::Sonar;

const DETECTED: f32 = 5.0;
const STRONG: f32 = 20.0;
const DEGREES_PER_BEAM: f32 = 2.0;

struct App;

impl flow::Nodes for App {
    fn ping(&self, sonar: &mut Sonar) -> Option<flow::PingOut> {
        sonar.ping()
    }

    fn detect(&self, echo: &[f32]) -> VArray<Cluster, MOST> {
        let (mut clusters, mut beams) = (VArray::new(), (0u16..).map(f32::from));
        for run in echo.chunk_by(|one, other| (*one > DETECTED) == (*other > DETECTED)) {
            let power: f32 = run.iter().sum();
            let beam = run.iter().zip(&mut beams).map(|(power, beam)| power * beam).sum::<f32>() / power;
            if run[0] > DETECTED && clusters.push(Cluster { beam, power }).is_err() {
                break;
            }
        }
        clusters
    }

    fn noise(&self, echo: &[f32; BEAMS]) -> f32 {
        *echo.clone().select_nth_unstable_by(BEAMS / 2, f32::total_cmp).1
    }

    fn steer(&self, compass: &[f32; 3]) -> f32 {
        compass.iter().sum::<f32>() / 3.0
    }

    fn number(&self, slices: &mut u32) -> u32 {
        std::mem::replace(slices, *slices + 1)
    }

    fn place(&self, clusters: &[Cluster], floor: f32, heading: f32, slice: u32) -> Region<Contact, MOST> {
        let mut contacts = Region::new();
        for Cluster { beam, power } in clusters {
            let contact = Contact { slice, bearing: heading + beam * DEGREES_PER_BEAM, strength: power / floor };
            contacts.push(contact).expect("the region is as large as the V array");
        }
        contacts
    }

    fn show(&self, slice: u32, contacts: &Region<Contact, MOST>) -> io::Result<()> {
        let bearings: Vec<String> = contacts.iter().map(|contact| format!("{:.0}", contact.bearing)).collect();
        writeln!(io::stdout(), "slice {slice}: [{}]", bearings.join(", "))
    }

    fn merge(&self, contacts: &[Region<Contact, MOST>; SWEEP]) -> Region<Contact, { MOST * SWEEP }> {
        let mut track = Region::new();
        for slice in contacts {
            track.append(slice, |contact| contact.strength > STRONG).expect("the track has room for every slice");
        }
        track
    }

    fn report(&self, track: &Region<Contact, { MOST * SWEEP }>) -> io::Result<()> {
        let steps: Vec<String> =
            track.iter().map(|contact| format!("{:.0} in slice {}", contact.bearing, contact.slice)).collect();
        writeln!(io::stdout(), "track: {}", steps.join(", "))
    }
}

fn main() -> ExitCode {
    example_support::exit_code("tracker", run())
}

fn run() -> Result<(), Box<dyn Error>> {
    let report = flow::Flow::new(App, flow::State { sonar: Sonar(0..9), slices: 0 }).run()?;
    Ok(writeln!(io::stdout(), "slices after the last track: {}", report.left("Merge"))?)
}
