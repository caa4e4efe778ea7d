//! Serves a folder over HTTP. `fileserver.df` is the flow, and [`Server`] has its nodes.

mod connection;
mod request;
mod response;
mod site;

/// The code that dfc generates from `fileserver.df`.
pub mod flow {
    dfc_runtime::include_flow!("fileserver");
}

use std::io;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

pub use connection::Connection;
use dfc_runtime::{Error, GuardMap, Report, Stop, Threads};
pub use request::{ReadError, Request};
pub use response::{Page, Response};
pub use site::Site;

/// How many connections are served at once. Others wait to be accepted.
const CONNECTIONS: usize = 256;

/// The nodes of the flow.
pub struct Server {
    site: Site,
    stop: Stop,
}

/// Serves `site` until `stop` is stopped and the answers under way have been sent.
///
/// # Errors
///
/// If no connection can be accepted for a long time.
pub fn serve(listener: TcpListener, site: Site, stop: &Stop) -> Result<Report, Error> {
    let address = listener.local_addr()?;
    // Nothing but a connection wakes `accept`.
    stop.on_stop(move || drop(TcpStream::connect_timeout(&address, Duration::from_secs(1))));
    let state = flow::State { cache: GuardMap::new(), listener };
    let mut flow = flow::Flow::new(Server { site, stop: stop.clone() }, state);
    flow.set_stop(stop.clone());
    Ok(flow.run_threads(Threads::new(0).detached(CONNECTIONS))?)
}

impl flow::Nodes for Server {
    fn accept(&self, listener: &mut TcpListener) -> io::Result<Option<Connection>> {
        Connection::accept(listener, &self.stop).map(Some)
    }

    fn read_request(&self, connection: &mut Connection) -> Result<Request, ReadError> {
        connection.read_request()
    }

    fn lookup(&self, request: &Request, page: Option<&Page>) -> Result<Response, ()> {
        Response::from_cache(request, page).ok_or(())
    }

    fn load(&self, request: &Request) -> io::Result<Response> {
        self.site.load(request)
    }

    fn keep(&self, request: &Request, response: &Response, page: Option<&mut Option<Page>>) {
        page.into_iter().for_each(|page| self.site.keep(request, response, page));
    }

    fn not_found(&self, request: &Request) -> Response {
        Response::not_found(request)
    }

    fn bad_request(&self) -> Response {
        Response::bad_request()
    }

    fn respond(&self, connection: &mut Connection, response: Response) -> bool {
        connection.respond(response)
    }
}
