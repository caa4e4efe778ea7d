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
use std::net::SocketAddr;
use std::sync::Arc;

pub use connection::{Closing, Connection};
use dfc_runtime::{GuardMap, Report, RunError, Stop};
pub use request::{ReadError, Request};
pub use response::{Page, Response};
pub use site::Site;
use tokio::net::{TcpListener, TcpSocket};

/// How many clients can wait to be accepted.
const BACKLOG: u32 = 4096;

/// The nodes of the flow.
pub struct Server {
    site: Arc<Site>,
    closing: Closing,
}

/// Listens at `address`, and lets the process open as many files as the system allows.
///
/// # Errors
///
/// If the address cannot be used.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves `site` until `stop` is stopped and the answers under way have been sent.
///
/// # Errors
///
/// If no connection can be accepted for a long time.
pub async fn serve(listener: TcpListener, site: Site, stop: &Stop) -> Result<Report, RunError> {
    let server = Server { site: Arc::new(site), closing: Closing::default() };
    let closing = server.closing.clone();
    stop.on_stop(move || _ = closing.set(()));
    let mut flow = flow::Flow::new(server, flow::State { cache: GuardMap::new(), listener });
    flow.set_stop(stop.clone());
    flow.run_async().await
}

impl flow::Nodes for Server {
    async fn accept(&self, listener: &mut TcpListener) -> io::Result<Option<Connection>> {
        Connection::accept(listener, &self.closing).await.map(Some)
    }

    async fn read_request(&self, connection: &mut Connection) -> Result<Request, ReadError> {
        connection.read_request().await
    }

    fn lookup(&self, request: &Request, page: Option<&Page>) -> Result<Response, ()> {
        Response::from_cache(request, page).ok_or(())
    }

    async fn load(&self, request: &Request) -> io::Result<Response> {
        self.site.load(request).await
    }

    fn keep(&self, request: &Request, response: &Response, page: Option<&mut Option<Page>>) {
        page.into_iter().for_each(|page| self.site.keep(request, response, page));
    }

    fn not_found(&self, request: &Request) -> Response {
        Response::not_found(request)
    }

    fn refuse(&self, error: ReadError) -> Response {
        Response::refusal(error)
    }

    async fn respond(&self, connection: &mut Connection, response: Response) -> bool {
        connection.respond(response).await
    }
}
