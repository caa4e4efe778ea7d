//! What happens when tokio polls a phase: in each *round*, every line, the alarm, the doors and the sources take their turns.

use super::firing::{beginner, firings};
use super::room::Room;
use crate::analysis::Period;
use crate::emit::emitter::Emitter;
use crate::emit::names::numbered_local;
use crate::ir::{AsyncLoop, EntryKind, Function, Graph, Shared};
use crate::plan::SlotId;
use crate::prelude::*;

pub struct Round<'a> {
    emitter: Emitter<'a>,
    graph: &'a Graph,
    room: Room<'a>,
    /// For each vertex, whether the events of a timer reach it.
    follows_timer: Vec<bool>,
    /// How many vertices use each thing that they can share.
    users: HashMap<Shared, usize>,
    /// The number of the phase for the sources and the doors.
    main: proc_macro2::Literal,
}

impl<'a> Round<'a> {
    pub fn new(emitter: Emitter<'a>, main: usize) -> Self {
        let graph = emitter.graph;
        let follows_timer = graph.reached_from(graph.timing.timers.iter().copied(), None);
        let users = graph.live().iter().flat_map(|&vertex| graph.shared(vertex).unique()).counts();
        Self { emitter, graph, room: Room::new(emitter), follows_timer, users, main: number(main) }
    }

    /// The body of the closure that is polled. Later lines come first, since they make room for the earlier ones.
    pub fn body(&self) -> TokenStream {
        let waits = &self.graph.waits;
        let position = |&line: &usize| self.graph.position(self.graph.goal(waits.all[waits.lines[line][0]].point));
        let lines = (0..waits.lines.len()).sorted_by_key(position).rev().map(|line| self.line(line));
        let (alarm, doors, sources, is_open) = (self.alarm(), self.doors(), self.sources(), self.is_open());
        let in_use = waits.all.indices().map(|wait| self.room.is_in_use(wait));
        let exit = waits.exit.as_ref().map(|exit| self.exit(SlotId::State(exit.state))).into_iter();
        let timed = waits
            .all
            .iter_enumerated()
            .filter(|(_, wait)| wait.node().is_some_and(|it| self.graph[it].throttle.is_some_and(|it| it.has_timeout)));
        let timed = timed.filter(|_| waits.exit.is_some()).map(|(wait, _)| firings(wait));
        let empty_lines = self.empty_lines();
        let absence = timed.map(|own| quote!(#own.excuse(&@task);));
        quote! {
            #(#absence)*
            @task.resume();
            #[allow(unused_labels)]
            'rounds: while @task.begin_round() {
                #empty_lines
                if @task.is_aborted() { return ::core::task::Poll::Ready(()); }
                let mut @is_busy = false;
                #(#lines)*
                #alarm
                #doors
                #sources
                #(if @outlet.take(#exit) { @task.leave(); return ::core::task::Poll::Pending; })*
                if !@is_busy {
                    if !(#is_open #(|| #in_use)*) { return ::core::task::Poll::Ready(()); }
                    break;
                }
                @task.spend();
            }
            @task.pause(@cx)
        }
    }

    fn exit(&self, id: SlotId) -> TokenStream {
        let name = &self.emitter.slots[id].name;
        if self.emitter.plan.lent.contains(&id) { quote!(lent.#name) } else { quote!(events.#name) }
    }

    fn line(&self, line: usize) -> TokenStream {
        let waits = &self.graph.waits.lines[line];
        let nodes = waits.iter().filter_map(|&wait| Some(self.advance(wait, self.graph.waits.all[wait].node()?)));
        let delivery = match self.emitter.line_field(line) {
            None => self.deliver(waits[0], &quote!()),
            Some(order) => {
                let arms = waits.iter().map(|&wait| {
                    let (ticket, delivery) =
                        (number(wait.index()), self.deliver(wait, &quote!(events.waits.#order.pop_front();)));
                    quote!(@Some(#ticket) => { #delivery })
                });
                quote!(match events.waits.#order.front().copied() { #(#arms)* _ => break })
            }
        };
        quote!(#(#nodes)* loop { #delivery @is_busy = true; if !@task.spend() { break; } })
    }

    /// Begins and polls the firings of a node, and drops those that a `Stop` ends.
    fn advance(&self, wait: WaitId, vertex: VertexId) -> TokenStream {
        let (own, begin, field) = (firings(wait), beginner(wait), self.emitter.wait_field(wait));
        let advance = quote!(@is_busy |= #own.advance(@cx, &mut @task, &mut events.waits.#field, &#begin););
        // The doors wait for a source only if it holds a state or a guard that another node needs.
        let is_shared = |shared| self.users[&shared] > 1;
        let is_serving = self.emitter.door_enum().is_some()
            && (!self.graph.is_source(vertex) || self.graph.shared(vertex).any(is_shared));
        let advance = if is_serving { quote!({ let @_serving = @own_doors.serve(); #advance }) } else { advance };
        let cut = |kind: TokenStream| quote!(#own.cut(&mut @task, &mut events.waits.#field, @Cut::#kind));
        let mut states = self.graph.function(vertex).into_iter().flat_map(Function::all_states);
        let source =
            if states.any(|it| self.emitter.uses.saved.contains(&it)) { quote!(SavedSource) } else { quote!(Source) };
        let (counter, [source, worklist, outputs]) =
            (&self.emitter.slots[SlotId::CutOff(vertex)].name, [source, quote!(Worklist), quote!(Outputs)].map(cut));
        // A gather would take a part for the whole, and a join by rate would fall out of step.
        let is_needed = || self.graph.completes_other_events(vertex);
        match self.graph.async_loop(vertex) {
            _ if self.graph.is_source(vertex) => {
                let make_way =
                    self.emitter.with_checkpoints(quote!(#own.make_way(&mut @task, &mut events.waits.#field);));
                quote!(#source; #make_way #advance)
            }
            Some((_, AsyncLoop::BreadthFirst)) => quote!(events.memory.#counter += #worklist; #advance),
            None if self.graph.waits.all[wait].follows_splay && !is_needed() => {
                quote!(#advance events.memory.#counter += #outputs;)
            }
            _ => advance,
        }
    }

    /// Takes up the next event of `wait`, or leaves the loop around it. `pop` runs once that event is known to be there.
    fn deliver(&self, wait: WaitId, pop: &TokenStream) -> TokenStream {
        let (emitter, routine) = (self.emitter, self.emitter.plan.waiters[&wait].routine);
        let room = self.room.after(wait);
        let check = (!room.is_empty()).then(|| quote!(if !(#(#room)&&*) { break; }));
        let (callee, lent) =
            (&emitter.names.routines[routine], emitter.lent_arguments(&emitter.plan.routines[routine].stores));
        let (count, halt) = (emitter.kept_fields(wait).len(), self.after_turn(&[routine], Some(wait)));
        let Some(vertex) = self.graph.waits.all[wait].node() else {
            let parts = (0..count)
                .map(syn::Index::from)
                .map(|index| if count == 1 { quote!(@event) } else { quote!(@event.#index) });
            let (field, pattern) = (emitter.wait_field(wait), if count == 0 { quote!(()) } else { quote!(@event) });
            return quote!(#check let @Some(#pattern) = events.waits.#field.pop() else { break }; #pop events.#callee(#(#parts,)* #(#lent),*); #halt);
        };
        let (own, parts) = (firings(wait), (0..=count).map(syn::Index::from));
        let period =
            emitter.periods().find(|period| period.sources[0].0 == vertex && emitter.signal_end(period).is_some());
        let end = period.map(|period| self.call(&emitter.end_of(vertex), period));
        quote! {
            #check
            let @Some(@result) = #own.next_result() else { break };
            #pop
            if let @Some(@event) = @result { events.#callee(#(@event.#parts,)* #(#lent),*); #end }
            #halt
        }
    }

    fn call(&self, method: &Ident, period: &Period) -> TokenStream {
        let lent = self.emitter.lent_arguments(&self.emitter.lent_to(self.emitter.routines_of(period)));
        quote!(events.#method(#(#lent),*);)
    }

    /// If a turn of `routines` has ended the run, only the events that are ahead of its own go on. That event was at `from`.
    fn after_turn(&self, routines: &[RoutineId], from: Option<WaitId>) -> Option<TokenStream> {
        self.note_halt(routines, from, &quote!(continue 'rounds;))
    }

    /// The same anywhere. `then` runs after a halt.
    pub fn note_halt(&self, routines: &[RoutineId], from: Option<WaitId>, then: &TokenStream) -> Option<TokenStream> {
        let waits = &self.graph.waits;
        let after = |wait: WaitId| self.room.downstream(&[self.emitter.plan.waiters[&wait].routine]);
        let own_line = from.map(|from| waits.all[from].line);
        let mut ahead = self.room.downstream(routines);
        ahead.extend(own_line.into_iter().flat_map(|line| &waits.lines[line]).flat_map(|&wait| after(wait)));
        let is_ahead = |wait: &WaitId| ahead.contains(wait) && from.is_none_or(|from| !after(*wait).contains(&from));
        let kept: HashSet<usize> = waits.all.indices().filter(is_ahead).map(|wait| waits.all[wait].line).collect();
        let kept = kept.into_iter().filter(|&line| Some(line) != own_line).sorted().map(number);
        self.emitter
            .halts
            .anywhere
            .then(|| quote!(if @task.take_halt(events.progress) { @kept = @Some(&[#(#kept),*]); #then }))
    }

    /// The variable for the lines that go on after a halt, until the others have been emptied.
    pub fn kept_lines(&self) -> Option<TokenStream> {
        self.emitter.halts.anywhere.then(|| quote!(let mut @kept: @Option<&[usize]> = @None;))
    }

    /// Empties the other lines. Each turn leaves that to this one place, or the code would grow with the square of the flow.
    fn empty_lines(&self) -> Option<TokenStream> {
        let waits = &self.graph.waits;
        let lines = waits.lines.iter().enumerate().map(|(line, members)| {
            let fields = members.iter().map(|&wait| self.emitter.wait_field(wait)).chain(self.emitter.line_field(line));
            let nodes = members.iter().filter(|&&wait| waits.all[wait].node().is_some()).map(|&wait| firings(wait));
            let line = number(line);
            quote!(if !@kept.contains(&#line) { #(#nodes.clear();)* #(events.waits.#fields.clear();)* })
        });
        let doors = self.emitter.door_enum().map(|_| quote!(@doorway.discard();));
        self.emitter.halts.anywhere.then(|| quote!(if let @Some(@kept) = @kept.take() { #(#lines)* #doors }))
    }

    fn state_of(&self, source: VertexId) -> TokenStream {
        let name = &self.emitter.slots[SlotId::Source(source)].name;
        quote!(events.memory.#name)
    }

    fn is_live(&self, period: &Period) -> TokenStream {
        let sources = period.sources.iter().map(|&(source, _)| self.state_of(source));
        quote!(#(#sources.is_live())&&*)
    }

    fn has_sources(&self) -> TokenStream {
        let live = self.emitter.periods().map(|period| self.is_live(period));
        quote!((false #(|| #live)*))
    }

    /// Whether more events can start in this phase.
    fn is_open(&self) -> TokenStream {
        let unless_held = self.emitter.with_checkpoints(quote!(&& !@task.holds_doors()));
        let (main, doors) = (&self.main, self.emitter.door_enum().map(|_| quote!(|| @doorway.is_open() #unless_held)));
        // A loop that the timers do not feed is the flow's work, and they only look on.
        let has_job =
            self.graph.loops.iter().any(|it| it.asynchronous.is_some() && !self.follows_timer[it.members[0].index()]);
        let entries = if self.emitter.has_only_timers() && !has_job { quote!(true) } else { self.has_sources() };
        quote!((@phase == #main && @task.admits() && #entries #doors))
    }

    /// Timers go on until only their own events are left, since a slow node could otherwise keep the run going for ever.
    fn alarm(&self) -> Option<TokenStream> {
        let (emitter, ring, alarm) = (self.emitter, self.emitter.ring()?, self.emitter.alarm()?);
        let others = self
            .graph
            .waits
            .all
            .iter_enumerated()
            .filter(|(_, wait)| !self.follows_timer[self.graph.goal(wait.point).index()]);
        let (in_use, room) = (others.map(|(wait, _)| self.room.is_in_use(wait)), self.room.for_entry(&[ring]));
        let (main, is_open, halt) = (&self.main, self.is_open(), self.after_turn(&[ring], None));
        let lent = emitter.lent_arguments(&emitter.lent_to_alarm());
        Some(quote! {
            if @phase < #main + 1 && @task.admits() && (#is_open #(|| #in_use)*) #(&& #room)* {
                @is_busy |= events.check_alarm(#(#lent),*);
                @task.watch(events.#alarm);
                #halt
            }
        })
    }

    fn doors(&self) -> Option<TokenStream> {
        let (emitter, has_sources) = (self.emitter, self.has_sources());
        let routines = emitter.entry_routines(EntryKind::Door).collect_vec();
        let arms = self.graph.entries_of(EntryKind::Door).zip(&routines).map(|(door, &routine)| {
            let ((pattern, values), callee) = (emitter.door_event(door), &emitter.names.routines[routine]);
            let fields = emitter.door_arguments(door).into_iter().map(|index| values[index].clone());
            let arguments = fields.chain(emitter.lent_arguments(&emitter.plan.routines[routine].stores));
            quote!(#[allow(unused_variables)] #pattern => events.#callee(#(#arguments),*),)
        });
        let (mut room, halt) = (self.room.for_entry(&routines), self.after_turn(&routines, None));
        room.extend(emitter.with_checkpoints(quote!(!@task.holds_doors())));
        emitter.door_enum().map(|_| {
            quote! {
                if let @Some(@fault) = @doorway.overflow() {
                    events.progress.fail(@fault);
                    return ::core::task::Poll::Ready(());
                }
                @doorway.close_if_over(@cx, events.stop.is_set(), #has_sources);
                loop {
                    #(if !(#room) { break; })*
                    let @Some(@event) = @doorway.next(@cx) else { break };
                    match @event { #(#arms)* }
                    #halt
                    @is_busy = true;
                    if !@task.spend() { break; }
                }
            }
        })
    }

    fn sources(&self) -> Option<TokenStream> {
        let (main, turns) = (&self.main, self.emitter.periods().map(|period| self.source(period)).collect_vec());
        let has_room = self.emitter.door_enum().map(|_| quote!(&& !@doorway.is_overfull()));
        (!turns.is_empty()).then(|| {
            quote! {
                while @phase == #main #has_room {
                    let mut @has_fired = false;
                    #(#turns)*
                    @is_busy |= @has_fired;
                    if !(@has_fired && @task.spend()) { break; }
                }
            }
        })
    }

    fn source(&self, period: &Period) -> TokenStream {
        let (emitter, source) = (self.emitter, period.sources[0].0);
        let group = self.graph.waits.companions.iter().find(|group| group.contains(&source));
        let together = emitter
            .periods()
            .filter(|it| it.sources[0].0 == source || group.is_some_and(|all| all.contains(&it.sources[0].0)));
        let together = together.collect_vec();
        let room = self.room.for_entry(&together.iter().flat_map(|it| emitter.routines_of(it)).collect_vec());
        let (state, is_live, call) =
            (self.state_of(source), self.is_live(period), self.call(&emitter.turn_of(source), period));
        // As under `run`, a source waits for a rival that has nothing yet, unless the flow goes by the clock.
        let rivals = together.iter().map(|it| it.sources[0].0).filter(|&it| it != source && emitter.ring().is_none());
        let rivals = rivals
            .filter(|it| self.graph.waits.rivals.iter().any(|group| group.contains(it) && group.contains(&source)));
        let rivals = rivals
            .map(|it| self.state_of(it))
            .map(|rival| quote!((!#state.is_busy() || #rival.is_busy() || !#rival.is_live())));
        let halt = self.after_turn(&emitter.routines_of(period), None);
        // Companions ask for room once, so that none loses its turn to an earlier one.
        let has_room = numbered_local("has_room", together[0].sources[0].0.index());
        let ask = (together[0].sources[0].0 == source).then(|| quote!(let #has_room = true #(&& #room)*;));
        quote! {
            #ask
            if @task.admits() && #is_live && #has_room #(&& #rivals)* {
                let @has_given = #state.is_due() && { #call #state.is_busy() || !#state.is_live() };
                @has_fired |= @task.note_source(@has_given);
                #halt
            }
        }
    }
}
