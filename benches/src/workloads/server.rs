//! The file server beside the same functions with a tokio task for each connection, both on one thread under `wrk`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use dfc_runtime::Stop;
use fileserver::{Closing, Connection, Page, ReadError, Request, Response, Site};
use tokio::net::TcpListener;

use super::block_on;

type Cache = RefCell<HashMap<String, Option<Page>>>;

const ROUNDS: usize = 7;

pub fn run() {
    if Command::new("wrk").arg("--version").output().is_err() {
        return println!("\nserver: skipped, since wrk is not installed");
    }
    let folder = tempfile::tempdir().expect("a temporary folder");
    fs::write(folder.path().join("index.html"), [b'x'; 2000]).expect("the folder has room");
    let (stop, site) = (Stop::new(), || Site::open(folder.path()).expect("the folder is there"));
    let addresses = [
        start(site(), &stop, by_hand),
        start(site(), &stop, async |listener, site, stop| drop(fileserver::serve(listener, site, stop).await)),
    ];
    for (title, connections, header) in [
        ("server, 10,000 kept alive", "-c10000", "Connection: keep-alive"),
        ("server, 32 kept alive", "-c32", "Connection: keep-alive"),
        ("server, one request each", "-c32", "Connection: close"),
    ] {
        let rounds: Vec<[f64; 2]> = (0..ROUNDS).map(|_| addresses.map(|it| load(it, connections, header))).collect();
        let best = [0, 1].map(|server| rounds.iter().map(|round| round[server]).fold(0.0, f64::max));
        println!("\n{title:<36} {:>10} {:>8}", "requests/s", "ratio");
        for (name, rate) in ["tokio, a task for each", "dfc"].into_iter().zip(best) {
            println!("  {name:<34} {rate:>10.0} {:>8.3}", rate / best[0]);
        }
    }
    stop.stop();
}

/// Runs `serve` on a thread of its own, and gives its address.
pub fn start(
    site: Site,
    stop: &Stop,
    serve: impl AsyncFnOnce(TcpListener, Site, &Stop) + Send + 'static,
) -> SocketAddr {
    let ((sender, address), stop) = (mpsc::channel(), stop.clone());
    thread::spawn(move || {
        block_on(async {
            let listener = fileserver::listen((Ipv4Addr::LOCALHOST, 0).into()).expect("a free port");
            sender.send(listener.local_addr().expect("it is bound")).expect("the caller waits");
            serve(listener, site, &stop).await;
        });
    });
    address.recv().expect("the server starts")
}

fn load(address: SocketAddr, connections: &str, header: &str) -> f64 {
    let url = format!("http://{address}/");
    let output = Command::new("wrk").args(["-t1", connections, "-d3s", "--timeout", "9s", "-H", header, &url]).output();
    // The server closes this round's connections before the next opens its own.
    thread::sleep(Duration::from_millis(500));
    let report = String::from_utf8(output.expect("wrk runs").stdout).expect("wrk prints text");
    assert!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
    report
        .split_once("Requests/sec:")
        .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok())
        .expect("a rate")
}

async fn by_hand(listener: TcpListener, site: Site, stop: &Stop) {
    let (site, cache, closing) = (Arc::new(site), Rc::new(Cache::default()), Closing::default());
    let on_stop = closing.clone();
    stop.on_stop(move || _ = on_stop.set(()));
    let accept = async {
        loop {
            tokio::select! {
                Ok(connection) = Connection::accept(&listener, &closing) => {
                    tokio::task::spawn_local(converse(connection, site.clone(), cache.clone()));
                }
                &() = closing.wait() => break,
            }
        }
    };
    tokio::task::LocalSet::new().run_until(accept).await;
}

async fn converse(mut connection: Connection, site: Arc<Site>, cache: Rc<Cache>) {
    loop {
        let response = match tokio::time::timeout(Duration::from_secs(30), connection.read_request()).await {
            Ok(Ok(request)) => answer(&request, &site, &cache).await,
            Ok(Err(ReadError::Closed)) | Err(_) => return,
            Ok(Err(error)) => Response::refusal(error),
        };
        if !connection.respond(response).await {
            return;
        }
    }
}

async fn answer(request: &Request, site: &Arc<Site>, cache: &Cache) -> Response {
    if let Some(response) = Response::from_cache(request, cache.borrow().get(&request.path).and_then(Option::as_ref)) {
        return response;
    }
    let Ok(response) = site.load(request).await else { return Response::not_found(request) };
    if response.is_small() {
        site.keep(request, &response, cache.borrow_mut().entry(request.path.clone()).or_default());
    }
    response
}
