//! The file server beside one with a thread for each connection, both under `wrk`.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Command;
use std::sync::RwLock;
use std::{fs, thread};

use dfc_runtime::Stop;
use fileserver::{Connection, Page, ReadError, Request, Response, Site};

const ROUNDS: usize = 7;

pub fn run() {
    if Command::new("wrk").arg("--version").output().is_err() {
        return println!("\nserver: skipped, since wrk is not installed");
    }
    let folder = std::env::temp_dir().join(format!("dfc-bench-{}", std::process::id()));
    fs::create_dir(&folder).and_then(|()| fs::write(folder.join("index.html"), [b'x'; 2000])).expect("a new folder");
    let (stop, site) = (Stop::new(), || Site::open(&folder).expect("the folder is there"));
    let [hand, flow] = [(); 2].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port"));
    let addresses = [&hand, &flow].map(|listener| listener.local_addr().expect("it is bound"));
    thread::scope(|scope| {
        scope.spawn(|| by_hand(&hand, &site(), &stop));
        scope.spawn(|| fileserver::serve(flow, site(), &stop).expect("it stops cleanly"));
        for (title, header) in
            [("server, keep-alive", "Connection: keep-alive"), ("server, one request each", "Connection: close")]
        {
            let rounds: Vec<[f64; 2]> = (0..ROUNDS).map(|_| addresses.map(|address| load(address, header))).collect();
            let best = [0, 1].map(|server| rounds.iter().map(|round| round[server]).fold(0.0, f64::max));
            println!("\n{title:<36} {:>10} {:>8}", "requests/s", "ratio");
            for (name, rate) in ["by hand, a thread for each", "dfc"].into_iter().zip(best) {
                println!("  {name:<34} {rate:>10.0} {:>8.3}", rate / best[0]);
            }
        }
        stop.stop();
        drop(std::net::TcpStream::connect(addresses[0]));
    });
    fs::remove_dir_all(&folder).expect("it was made above");
}

fn load(address: SocketAddr, header: &str) -> f64 {
    let output =
        Command::new("wrk").args(["-t1", "-c32", "-d2s", "-H", header, &format!("http://{address}/")]).output();
    let report = String::from_utf8(output.expect("wrk runs").stdout).expect("wrk prints text");
    assert!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
    report
        .split_once("Requests/sec:")
        .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok())
        .expect("a rate")
}

fn by_hand(listener: &TcpListener, site: &Site, stop: &Stop) {
    let cache: RwLock<HashMap<String, Option<Page>>> = RwLock::default();
    let answer = |request: Request| {
        let cached =
            Response::from_cache(&request, cache.read().expect("no panic").get(&request.path).and_then(Option::as_ref));
        cached.unwrap_or_else(|| {
            let Ok(response) = site.load(&request) else { return Response::not_found(&request) };
            if response.is_small() {
                site.keep(
                    &request,
                    &response,
                    cache.write().expect("no panic").entry(request.path.clone()).or_default(),
                );
            }
            response
        })
    };
    let converse = |mut connection: Connection| loop {
        let response = match connection.read_request() {
            Ok(request) => answer(request),
            Err(ReadError::Malformed) => Response::bad_request(),
            Err(ReadError::Closed) => return,
        };
        if !connection.respond(response) {
            return;
        }
    };
    thread::scope(|scope| {
        while !stop.is_stopped() {
            if let Ok(connection) = Connection::accept(listener, stop) {
                scope.spawn(move || converse(connection));
            }
        }
    });
}
