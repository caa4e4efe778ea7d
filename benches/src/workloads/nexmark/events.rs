//! The events of the `nexmark` crate, without the padding that no query reads.

use nexmark::config::NexmarkConfig;
use nexmark::{EventGenerator, event};
use serde::{Deserialize, Serialize};

const EVENTS_A_SECOND: usize = 100_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Person {
    pub id: u64,
    pub name: String,
    pub state: String,
    pub ts: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Auction {
    pub id: u64,
    pub seller: u64,
    pub category: u64,
    pub reserve: u64,
    pub ts: u64,
    pub expires: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bid {
    pub auction: u64,
    pub bidder: u64,
    pub price: u64,
    pub ts: u64,
}

#[derive(Clone, Copy)]
pub enum Event {
    Person(&'static Person),
    Auction(&'static Auction),
    Bid(Bid),
}

/// All events in order of time, and those of each kind by themselves. They are leaked because Renoir needs `'static` data.
#[derive(Clone, Copy)]
pub struct Streams {
    pub events: &'static [Event],
    pub people: &'static [Person],
    pub auctions: &'static [Auction],
    pub bids: &'static [Bid],
}

impl Person {
    pub fn is_local(&self) -> bool {
        matches!(self.state.as_str(), "or" | "id" | "ca")
    }
}

impl Auction {
    /// Whether a bid at `ts` of this price could win it.
    pub fn accepts(&self, ts: u64, price: u64) -> bool {
        (self.ts..self.expires).contains(&ts) && price >= self.reserve
    }
}

pub fn generate(count: usize) -> Streams {
    let (first_rate, next_rate) = (EVENTS_A_SECOND, EVENTS_A_SECOND);
    let config = NexmarkConfig { first_rate, next_rate, base_time: 1_700_000_000_000, ..NexmarkConfig::default() };
    let (mut events, mut people, mut auctions, mut bids) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for event in EventGenerator::new(config).take(count) {
        match event {
            event::Event::Person(it) => {
                people.push(Person { id: it.id as u64, name: it.name, state: it.state, ts: it.date_time });
                events.push(event::EventType::Person);
            }
            event::Event::Auction(it) => {
                let [id, seller, category, reserve] = [it.id, it.seller, it.category, it.reserve].map(|it| it as u64);
                auctions.push(Auction { id, seller, category, reserve, ts: it.date_time, expires: it.expires });
                events.push(event::EventType::Auction);
            }
            event::Event::Bid(it) => {
                let [auction, bidder, price] = [it.auction, it.bidder, it.price].map(|it| it as u64);
                bids.push(Bid { auction, bidder, price, ts: it.date_time });
                events.push(event::EventType::Bid);
            }
        }
    }
    let (people, auctions, bids) = (&*people.leak(), &*auctions.leak(), &*bids.leak());
    let mut rest = (people.iter(), auctions.iter(), bids.iter());
    let events = events.iter().filter_map(|kind| match kind {
        event::EventType::Person => rest.0.next().map(Event::Person),
        event::EventType::Auction => rest.1.next().map(Event::Auction),
        event::EventType::Bid => rest.2.next().copied().map(Event::Bid),
    });
    Streams { events: events.collect::<Vec<_>>().leak(), people, auctions, bids }
}
