//! What happens on the wire between the processes of a job.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::thread;
use std::time::Duration;

use dfc_tests::free_ports;

use crate::{books, outcome, start, written};

/// Copies `from` to `to`, with one bit changed in the byte at `altered`. Gives all that has gone by.
fn relay(mut from: &TcpStream, mut to: &TcpStream, altered: usize) -> Vec<u8> {
    let (mut all, mut buffer) = (Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        let start = all.len();
        all.extend(&buffer[..count]);
        all.get_mut(altered).into_iter().filter(|_| altered >= start).for_each(|byte| *byte ^= 0x10);
        drop(to.write_all(&all[start..]));
    }
    drop(to.shutdown(Shutdown::Write));
    all
}

/// Runs two processes with a relay between them. Gives what each says on failing, and what process 0 has sent.
fn through_a_relay(altered: usize) -> ([String; 2], Vec<u8>) {
    let (folder, ports, listener) = (books(5000), free_ports(2), TcpListener::bind("127.0.0.1:0").unwrap());
    let firsts = [ports[0], listener.local_addr().unwrap().port()];
    let processes =
        [0, 1].map(|index| start(folder.path(), &format!("cluster {},{} {index} 1", firsts[index], ports[1])));
    let caller = listener.accept().unwrap().0;
    let call =
        |_| TcpStream::connect(("127.0.0.1", ports[0])).inspect_err(|_| thread::sleep(Duration::from_millis(5))).ok();
    let home = (0..2000).find_map(call).unwrap();
    let sent = thread::scope(|scope| {
        scope.spawn(|| relay(&caller, &home, usize::MAX));
        relay(&home, &caller, altered)
    });
    (processes.map(|it| String::from_utf8(it.wait_with_output().unwrap().stderr).unwrap()), sent)
}

#[test]
fn traffic_shows_no_pattern_and_an_altered_byte_ends_the_job() {
    let (errors, sent) = through_a_relay(usize::MAX);
    assert_eq!(errors, ["", ""]);
    // The headers of timely's messages alone have dozens of zeros in a row.
    assert!(sent.len() > 10_000 && !sent.windows(6).any(|it| it == [0; 6]));
    // The first frame after the handshake has its length at 152.
    for altered in [152, 153, 154, 160, 1000, 5001] {
        let ([home, other], _) = through_a_relay(altered);
        assert!(other.contains("what it sent has been altered on the way"), "{altered}: {other}");
        assert!(home.contains("process 1"), "{altered}: {home}");
    }
}

#[test]
#[ignore = "needs `ip` from iproute2, and namespaces"]
fn three_hosts_outlast_a_short_cut_and_resume_after_a_long_one() {
    let folder = books(150_000);
    let (folder, script) = (folder.path(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checkpoints/hosts.sh"));
    let (expected, mut command) = (outcome(folder, start(folder, "run")), Command::new("unshare"));
    command.args(["--map-root-user", "--net", "--mount", "sh", script, env!("CARGO_BIN_EXE_endless")]);
    let output = command.arg(folder).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert_eq!(said, format!("went on\n{}{}", "failed\n".repeat(3), "ended well\n".repeat(3)), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("lost process 2 (192.0.2.12:2101)"), "{output:?}");
    assert!(written(folder) == expected[1..]);
}
