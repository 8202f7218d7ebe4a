//! Turns the declared types into what the decoder walks, so that no name is looked up while events are read.
//!
//! Each field has a slot, in which the decoder leaves its latest value. A length or a selector is then a slot's number.
//! Fields with the same path share a slot, as the same member of a variant's choices does.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::events::{Dialect, field_named};
use super::schema::{
    self, Choice, Clock, Encoding, Location, NumberKind, Parsed, Role, Schema, Scope, Shape, Type, Values,
};
use crate::kernel::Field;

/// Types that refer to each other can stand for vastly more fields than their text has bytes. A kernel with every
/// event enabled has about 20,000.
const MOST_FIELDS: usize = 300_000;

pub type Slot = usize;
type Labels = Rc<[(Rc<str>, Values)]>;

pub struct Node {
    pub name: Rc<str>,
    /// What the name means in a kernel event's payload.
    pub field: Option<Field>,
    /// In bits.
    pub align: u64,
    pub form: Form,
}

pub enum Form {
    Number(Number),
    Text(Option<Length>, Encoding),
    Blob(Length),
    Struct(Vec<Node>),
    /// `ranges` are by their start, each with its place among `choices`.
    Variant {
        selector: Slot,
        ranges: Vec<(Values, usize)>,
        choices: Vec<Node>,
        is_optional: bool,
    },
    Array(Box<Node>, Length),
}

pub struct Number {
    pub kind: NumberKind,
    pub size: Option<u64>,
    pub is_big_endian: bool,
    pub is_reversed: bool,
    pub roles: u16,
    pub slot: Slot,
    pub labels: Labels,
}

#[derive(Clone, Copy)]
pub enum Length {
    Fixed(u64),
    In(Slot),
}

pub struct TraceLayout {
    pub dialect: Dialect,
    pub packet_header: Option<Node>,
    /// Without one, nothing but its folder tells that a file is a stream.
    pub has_magic: bool,
    pub streams: FxHashMap<u64, StreamLayout>,
    pub event_count: usize,
    pub slot_count: usize,
}

pub struct StreamLayout {
    pub clock: Clock,
    pub packet_context: Option<Node>,
    pub event_header: Option<Node>,
    pub event_context: Option<Node>,
    pub events: FxHashMap<u64, EventLayout>,
    /// It can hold context switches, so the schedule depends on its being whole.
    pub has_switches: bool,
}

pub struct EventLayout {
    /// Below [`TraceLayout::event_count`].
    pub index: usize,
    pub name: String,
    pub context: Option<Node>,
    pub payload: Option<Node>,
}

/// A class by its id. One that is alone needs none.
#[inline]
pub fn class_of<T>(classes: &FxHashMap<u64, T>, id: Option<u64>) -> Option<&T> {
    classes.get(&id.unwrap_or(0)).or_else(|| classes.values().next().filter(|_| id.is_none() && classes.len() == 1))
}

pub fn compile(schema: &Schema) -> Parsed<TraceLayout> {
    let dialect = Dialect::of(schema);
    let (slots, members, roots, clock) = Default::default();
    let scope = Scope::PacketHeader;
    let mut compiler = Compiler { schema, dialect, slots, members, roots, scope, roles: 0, clock, budget: MOST_FIELDS };
    let packet_header = compiler.scope(Scope::PacketHeader, &schema.packet_header)?;
    let has_magic = compiler.roles & Role::Magic.bit() != 0;
    let mut events_by_stream = FxHashMap::<_, Vec<_>>::default();
    let first_stream = schema.streams.first().map_or(0, |stream| stream.id);
    for (index, event) in schema.events.iter().enumerate() {
        events_by_stream.entry(event.stream.unwrap_or(first_stream)).or_default().push((index, event));
    }
    let clocks: FxHashMap<&str, Clock> = schema.clocks.iter().map(|(name, clock)| (&**name, *clock)).collect();
    // CTF 1.8 needs no `stream` block when there is nothing to say in it.
    let implicit = [schema::StreamClass::default()];
    let mut streams = FxHashMap::default();
    for class in if schema.streams.is_empty() { &implicit[..] } else { &schema.streams } {
        compiler.clock = class.clock.as_deref().map(Rc::from);
        let packet_context = compiler.scope(Scope::PacketContext, &class.packet_context)?;
        let event_header = compiler.scope(Scope::EventHeader, &class.event_header)?;
        let event_context = compiler.scope(Scope::CommonContext, &class.event_context)?;
        let clock = compiler.clock.as_deref().and_then(|name| clocks.get(name));
        let clock = clock.or(schema.clocks.first().map(|(_, clock)| clock)).copied().unwrap_or_default();
        let mut events = FxHashMap::default();
        for (index, event) in events_by_stream.remove(&class.id).unwrap_or_default() {
            let context = compiler.scope(Scope::SpecificContext, &event.context)?;
            let payload = compiler.scope(Scope::Payload, &event.payload)?;
            let name = dialect.event_name(&event.name).to_owned();
            events.insert(event.id, EventLayout { index, name, context, payload });
        }
        let has_switches = events.values().any(|event| event.name == "sched_switch");
        streams.insert(
            class.id,
            StreamLayout { clock, packet_context, event_header, event_context, events, has_switches },
        );
    }
    let (event_count, slot_count) = (schema.events.len(), compiler.slots.len());
    Ok(TraceLayout { dialect, packet_header, has_magic, streams, event_count, slot_count })
}

struct SlotInfo {
    /// The structure that the field is a member of.
    parent: Option<Slot>,
    /// Only a number has them, even if they are none.
    labels: Option<Labels>,
}

struct Compiler<'a> {
    schema: &'a Schema,
    dialect: Dialect,
    slots: Vec<SlotInfo>,
    /// By the structure and the member's name. It holds only what is stored before the field being compiled.
    members: FxHashMap<(Slot, Rc<str>), Slot>,
    /// By scope, for the event being compiled.
    roots: [Slot; 6],
    scope: Scope,
    /// All that were given out.
    roles: u16,
    /// Of the stream being compiled.
    clock: Option<Rc<str>>,
    budget: usize,
}

impl Compiler<'_> {
    fn scope(&mut self, scope: Scope, layout: &Option<Rc<Type>>) -> Parsed<Option<Node>> {
        self.scope = scope;
        self.roots[scope as usize] = self.slots.len();
        self.slots.push(SlotInfo { parent: None, labels: None });
        layout.as_ref().map(|layout| self.node(&"".into(), layout, self.roots[scope as usize])).transpose()
    }

    fn spend(&mut self, fields: usize) -> Parsed<()> {
        self.budget = self.budget.checked_sub(fields).ok_or("an end to its fields")?;
        Ok(())
    }

    fn member_slot(&mut self, parent: Slot, name: &Rc<str>) -> Slot {
        *self.members.entry((parent, name.clone())).or_insert_with(|| {
            self.slots.push(SlotInfo { parent: Some(parent), labels: None });
            self.slots.len() - 1
        })
    }

    /// An array's items and the choices of CTF 2 have no names, and take the name and the slot of what they are in.
    fn node(&mut self, declared_name: &Rc<str>, layout: &Type, slot: Slot) -> Parsed<Node> {
        self.spend(1 + declared_name.len() / 64)?;
        let plain = declared_name.strip_prefix('_').filter(|_| self.schema.is_version_1);
        let name = plain.map_or_else(|| declared_name.clone(), Rc::from);
        let is_outermost = self.slots[slot].parent == Some(self.roots[self.scope as usize]);
        let form = match &layout.shape {
            Shape::Number(number) => Form::Number(self.number(&name, number, slot, is_outermost)),
            Shape::Text(length, encoding) => {
                Form::Text(length.as_ref().map(|length| self.length(length, slot)).transpose()?, *encoding)
            }
            Shape::Blob(length) => Form::Blob(self.length(length, slot)?),
            Shape::Array(item, length) => {
                let length = self.length(length, slot)?;
                Form::Array(self.node(declared_name, item, slot)?.into(), length)
            }
            Shape::Struct(members) => {
                let nodes = members.iter().map(|member| {
                    let slot = self.member_slot(slot, &member.name);
                    self.node(&member.name, &member.layout, slot)
                });
                Form::Struct(nodes.collect::<Parsed<_>>()?)
            }
            Shape::Variant { selector, choices, is_optional } => {
                let selector = self.find(selector, slot)?;
                let (mut ranges, mut nodes) = (Vec::new(), Vec::new());
                for (place, choice) in choices.iter().enumerate() {
                    let (values, node) = match choice {
                        Choice::ForValues(values, layout) => (values.clone(), self.node(declared_name, layout, slot)?),
                        Choice::Named(member) => {
                            let own = self.member_slot(slot, &member.name);
                            let node = Node { name: name.clone(), ..self.node(&member.name, &member.layout, own)? };
                            (self.values_labelled(selector, &member.name)?, node)
                        }
                    };
                    self.spend(values.len())?;
                    ranges.extend(values.into_iter().map(|values| (values, place)));
                    nodes.push(node);
                }
                ranges.sort_by_key(|(values, _)| *values.start());
                Form::Variant { selector, ranges, choices: nodes, is_optional: *is_optional }
            }
        };
        let field = field_named(&name, self.dialect).filter(|_| is_outermost && self.scope == Scope::Payload);
        Ok(Node { name, field, align: layout.align, form })
    }

    fn number(&mut self, name: &str, number: &schema::Number, slot: Slot, is_outermost: bool) -> Number {
        let is_version_1 = self.schema.is_version_1;
        let role = match (self.scope, name) {
            (Scope::EventHeader, "id") if is_version_1 => Some(Role::EventClass),
            (Scope::EventHeader, _) if is_version_1 && (name == "timestamp" || number.clock.is_some()) => {
                Some(Role::Clock)
            }
            _ if !is_outermost => None,
            (Scope::PacketContext | Scope::CommonContext, "cpu_id") => Some(Role::Cpu),
            (scope, _) => self.dialect.thread_role(scope, name).or(packet_role(scope, name).filter(|_| is_version_1)),
        };
        if matches!(role, Some(Role::Clock)) && self.clock.is_none() {
            self.clock.clone_from(&number.clock);
        }
        let roles = number.roles | role.map_or(0, Role::bit);
        self.roles |= roles;
        self.slots[slot].labels = Some(number.labels.clone());
        let schema::Number { kind, size, is_reversed, .. } = *number;
        let is_big_endian = number.is_big_endian.unwrap_or(self.schema.is_big_endian);
        Number { kind, size, is_big_endian, is_reversed, roles, slot, labels: number.labels.clone() }
    }

    fn length(&mut self, length: &schema::Length, from: Slot) -> Parsed<Length> {
        match length {
            schema::Length::Fixed(count) => Ok(Length::Fixed(*count)),
            schema::Length::Field(location) => self.find(location, from).map(Length::In),
        }
    }

    /// The number that the field in slot `from` refers to. A relative path is tried in each structure around that field
    /// and then in the earlier scopes, as CTF 1.8 asks (section 7.3.2). In CTF 2 the first try succeeds.
    fn find(&mut self, location: &Location, from: Slot) -> Parsed<Slot> {
        self.spend(location.path.iter().map(|step| 1 + step.as_ref().map_or(0, |name| name.len() / 64)).sum())?;
        let follow = |start: Slot| {
            let step = |slot: Slot, step: &Option<Rc<str>>| match step {
                Some(name) => self.members.get(&(slot, name.clone())).copied(),
                None => self.slots[slot].parent,
            };
            location.path.iter().try_fold(start, step).filter(|&slot| self.slots[slot].labels.is_some())
        };
        let found = match location.origin {
            Some(scope) => follow(self.roots[scope as usize]),
            None => std::iter::successors(self.slots[from].parent, |&slot| self.slots[slot].parent)
                .chain(self.roots[..self.scope as usize].iter().rev().copied())
                .find_map(follow),
        };
        found.ok_or("a field that a length or a variant refers to")
    }

    /// Tracers differ in whether a label has the underscore that its choice's name starts with.
    fn values_labelled(&mut self, selector: Slot, name: &str) -> Parsed<Vec<Values>> {
        let labels = self.slots[selector].labels.clone().unwrap_or_default();
        self.spend(labels.len() * (1 + name.len() / 64) / 64)?;
        let with = |name: &str| {
            labels.iter().filter(|(label, _)| **label == *name).map(|(_, values)| values.clone()).collect()
        };
        let exact: Vec<_> = with(name);
        Ok(if exact.is_empty() { name.strip_prefix('_').map_or(exact, with) } else { exact })
    }
}

/// The names that CTF 1.8 reserves (section 5).
fn packet_role(scope: Scope, name: &str) -> Option<Role> {
    Some(match (scope, name) {
        (Scope::PacketHeader, "magic") => Role::Magic,
        (Scope::PacketHeader, "stream_id") => Role::StreamClass,
        (Scope::PacketHeader, "stream_instance_id") => Role::StreamInstance,
        (Scope::PacketContext, "timestamp_begin") => Role::Clock,
        (Scope::PacketContext, "timestamp_end") => Role::ClockAtEnd,
        (Scope::PacketContext, "content_size") => Role::ContentBits,
        (Scope::PacketContext, "packet_size") => Role::PacketBits,
        (Scope::PacketContext, "events_discarded") => Role::DiscardedEvents,
        (Scope::PacketContext, "packet_seq_num") => Role::SequenceNumber,
        _ => return None,
    })
}
