//! The copies of a stage that several threads of a process run at once, and how `perform` makes each stage.

use super::host::Cluster;
use crate::emit::backend::station::{MoreFields, Station};
use crate::emit::names::numbered_local;
use crate::place::Place;
use crate::plan::SlotId;
use crate::prelude::*;

impl Cluster {
    /// What the runtime is told of a stage.
    pub fn division(&self, station: &Station<'_>) -> TokenStream {
        match self.divided(station.emitter.graph, station.place).map(number) {
            Some(count) => quote!(::dfc_runtime::internal::Division::Partitions(#count)),
            None if self.sites.stages.is_tail(station.place) => quote!(::dfc_runtime::internal::Division::Packets),
            None => quote!(::dfc_runtime::internal::Division::Whole),
        }
    }

    /// The stateless stage whose nodes the feeder `station` can also fire itself.
    pub fn tail<'s>(&self, station: &Station<'_>, all: &'s [Station<'s>]) -> Option<&'s Station<'s>> {
        let mut own = self.target.plan.crossings.iter().filter(|it| it.from == station.place);
        let place = own.find(|it| self.sites.stages.is_tail(it.to))?.to;
        all.iter().find(|it| it.place == place)
    }

    pub fn has_lanes(&self, station: &Station<'_>) -> bool {
        self.sites.stages.is_tail(station.place) || self.divided(station.emitter.graph, station.place).is_some()
    }

    /// The statements that bind a stage, or the list of its lanes. A tail has one more, which its feeder takes out.
    pub fn bind(&self, station: &Station<'_>, more: &MoreFields) -> TokenStream {
        let (emitter, local, name) = (station.emitter, station.local(), station.name());
        let (Place::Stage(stage), true) = (station.place, self.has_lanes(station)) else {
            let value = station.value(more);
            return quote!(let #local = @Exclusive::new(#value););
        };
        let (stage, is_tail) = (number(stage), self.sites.stages.is_tail(station.place));
        let lanes = if is_tail { quote!(link.lanes(#stage).0 + 1) } else { quote!(link.lanes(#stage).0) };
        let (mut streaks, mut parts, mut fields) = (TokenStream::new(), TokenStream::new(), TokenStream::new());
        for (index, &id) in station.borrowed.iter().enumerate() {
            let (field, part) = (&emitter.slots[id].name, numbered_local("parts", index));
            if let SlotId::Streak(vertex) = id {
                let (all, streak) = (numbered_local("streaks", vertex.index()), emitter.borrow(id));
                streaks.extend(quote!(let mut #all = ::dfc_runtime::internal::Streaks::new(#streak, #lanes);));
                parts.extend(quote!(let mut #part = #all.each();));
            } else {
                let state = emitter.place_in_flow(id);
                parts.extend(quote!(let mut #part = #state.chunks_mut(link.lanes(#stage).1);));
            }
            fields.extend(quote!(#field: #part.next().expect("each has a part"),));
        }
        let more = &more.values;
        let all = quote!({ #parts let @lanes = #lanes; (0..@lanes).map(|@lane| #name { @shared, #fields #more }).collect::<@Vec<_>>() });
        let inline = is_tail.then(|| {
            let inline = inline(station);
            quote!(let #inline = #local.remove(0);)
        });
        quote!(#streaks let mut #local = #all; #inline let #local = #local.into_iter().map(@Exclusive::new).collect::<@Vec<_>>();)
    }
}

/// The variable for the copy of a tail that its feeder has.
pub fn inline(tail: &Station<'_>) -> TokenStream {
    numbered_local("inline", tail.number)
}
