#![doc = include_str!("../README.md")]

mod failure;
mod guard;
mod namespaces;
mod request;
mod routes;
mod tables;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use lakebed::core::Context;
use lakebed::iceberg::catalog::SqliteCatalog;
use lakebed::{Error, Result};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

/// A client that stops in the middle of a request must not keep the server from ending.
const GRACE: Duration = Duration::from_secs(5);

/// How a [`Server`] listens.
#[derive(Clone)]
pub struct ServerOptions {
    listen: SocketAddr,
    token: Option<String>,
    max_request_bytes: usize,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self { listen: ([127, 0, 0, 1], 8181).into(), token: None, max_request_bytes: 16 << 20 }
    }
}

impl ServerOptions {
    /// The address, `127.0.0.1:8181` by default. Port 0 takes any free port.
    #[must_use]
    pub fn listen(self, listen: SocketAddr) -> Self {
        Self { listen, ..self }
    }

    /// The bearer token that every request must carry. An empty one is none.
    #[must_use]
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()).filter(|token| !token.is_empty()), ..self }
    }

    /// The largest body that a request may have, 16 MiB by default.
    #[must_use]
    pub fn max_request_bytes(self, max_request_bytes: usize) -> Self {
        Self { max_request_bytes, ..self }
    }
}

/// An Iceberg REST catalog that is listening, but answers only once it is [run](Self::run).
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
}

impl Server {
    /// Confines `catalog` to its warehouse, makes its file if need be, and starts to listen.
    ///
    /// # Errors
    /// `InvalidInput` for an address other than loopback without a token, or a catalog without a
    /// warehouse. `Storage` if the address is taken.
    pub async fn bind(catalog: SqliteCatalog, options: ServerOptions) -> Result<Self> {
        let listen = options.listen;
        if options.token.is_none() && !listen.ip().to_canonical().is_loopback() {
            return Err(Error::invalid_input(format!(
                "{listen} is not a loopback address, so it needs a token: set LAKEBED_CATALOG_TOKEN"
            )));
        }
        let catalog = catalog.confined()?;
        let listener =
            TcpListener::bind(listen).await.context(|| format!("listening on {listen}"))?;
        catalog.initialize().await?;
        let router = routes::router(catalog, Arc::new(options));
        Ok(Self { address: listener.local_addr()?, listener, router })
    }

    /// The URL to give to clients.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Answers requests until `shutdown` completes, then gives those that are under way five
    /// seconds to finish.
    ///
    /// # Errors
    /// `Storage` if the listener fails.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<()> {
        let (running, stopped) = oneshot::channel::<()>();
        let serve = axum::serve(self.listener, self.router);
        let serve = serve.with_graceful_shutdown(async { _ = stopped.await });
        let serving = tokio::spawn(serve.into_future());
        shutdown.await;
        drop(running);
        match tokio::time::timeout(GRACE, serving).await {
            Ok(served) => Ok(served.map_err(Error::storage)??),
            Err(_) => Ok(()),
        }
    }
}
