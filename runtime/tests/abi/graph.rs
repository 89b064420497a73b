//! Random allocation and mutation, checked against a model that the collector cannot see.

use crate::world::*;
use milkwood_runtime::abi::Service;
use milkwood_runtime::model::{Builtin, Representation, word};
use milkwood_runtime::{Root, Settings};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq)]
enum Word {
    /// It never changes.
    Raw(usize),
    /// A slot that holds this immediate.
    Immediate(usize),
    /// A slot that holds this node, plus an offset if the slot is scanned conservatively.
    Node(usize, usize),
    /// The target of a weak reference.
    Weak(usize),
}

struct Node {
    address: usize,
    /// Its words after the header.
    words: Vec<Word>,
    class: u32,
    is_ambiguous: bool,
}

/// The nodes that stand for the roots.
const VARIABLE: usize = 0;
const CONSTANT: usize = 1;
const STACK: usize = 2;
const HANDLE: usize = 3;
const PIN: usize = 4;
const ROOT_KINDS: usize = 5;

struct Graph<'a> {
    world: World<'a>,
    random: SmallRng,
    nodes: Vec<Node>,
    handles: Vec<Root<'a>>,
    /// Classes made at run time, with their slots.
    classes: Vec<(usize, Vec<Representation>, Option<Representation>)>,
}

impl<'a> Graph<'a> {
    fn new(world: World<'a>, seed: u64, stack: &mut [usize; 1 + VARIABLES]) -> Self {
        let mut random = SmallRng::seed_from_u64(seed);
        let mut classes = Vec::new();
        for count in [0, 1, 2, 3, 3, 5, 9, 30, 31, 32, 62, 63, 64, 200, 5000] {
            let mut slot = || {
                [Representation::Object, Representation::Word][usize::from(random.random_bool(0.3))]
            };
            let fixed: Vec<_> = (0..count).map(|_| slot()).collect();
            for repeated in [None, Some(slot())] {
                let codes = fixed.iter().map(|&slot| slot as u8);
                let codes: Vec<_> = codes.chain(repeated.map(|slot| slot as u8 + 128)).collect();
                classes.push((world.make_class(&[], &codes).unwrap(), fixed.clone(), repeated));
            }
        }
        let root = |kind| Node {
            address: match kind {
                CONSTANT => vector(&[FALSE; VARIABLES]),
                STACK => stack.as_mut_ptr() as usize,
                _ => 0,
            },
            words: (kind == CONSTANT)
                .then(|| Word::Raw(integer(VARIABLES as isize)))
                .into_iter()
                .chain([Word::Immediate(FALSE); VARIABLES])
                .collect(),
            class: 0,
            is_ambiguous: kind == STACK,
        };
        // SAFETY: `#f` is an object.
        let handles = (0..VARIABLES).map(|_| unsafe { world.mutator.root(FALSE) }).collect();
        Self { world, random, nodes: (0..ROOT_KINDS).map(root).collect(), handles, classes }
    }

    fn bits(&self, word: Word) -> usize {
        match word {
            Word::Raw(bits) | Word::Immediate(bits) => bits,
            Word::Node(node, offset) => self.nodes[node].address + offset,
            Word::Weak(node) => self.nodes[node].address,
        }
    }

    /// A node that the roots reach.
    fn wander(&mut self) -> usize {
        let mut node = self.random.random_range(0..ROOT_KINDS);
        // Roots change rarely, so that the graph grows.
        for _ in 0..self.random.random_range(0..60) {
            let words = &self.nodes[node].words;
            if let Some(&Word::Node(next, _)) =
                words.get(self.random.random_range(0..words.len().max(1)))
            {
                node = next;
            }
        }
        node
    }

    fn length(&mut self) -> usize {
        let max = match self.random.random_range(0..400) {
            0 => 20_000,
            1..4 => 2_500,
            4..40 => 100,
            _ => 6,
        };
        self.random.random_range(0..max)
    }

    fn allocate(&mut self) -> usize {
        let (world, length) = (self.world, self.length());
        let tagged_length = Word::Raw(integer(length as isize));
        let kind = self.random.random_range(0..40);
        let (address, mut words): (_, Vec<_>) = match kind {
            0 => {
                let block = world.ask(Service::AllocateTraced, &[length % 50]) - ELEMENTS * WORD;
                let slots = vec![Word::Immediate(0); length % 50];
                (
                    block,
                    [Word::Raw(integer(slots.len() as isize))].into_iter().chain(slots).collect(),
                )
            }
            1 => match self.wander() {
                ..ROOT_KINDS => return self.allocate(),
                target => (
                    world.ask(Service::MakeWeak, &[self.nodes[target].address]),
                    vec![Word::Weak(target)],
                ),
            },
            2..20 => {
                let slots = vec![Word::Immediate(TRUE); length];
                (
                    world.new_vector(length, TRUE).unwrap(),
                    [tagged_length].into_iter().chain(slots).collect(),
                )
            }
            _ => {
                let choices = if self.random.random_bool(0.02) { self.classes.len() } else { 14 };
                let (class, fixed, repeated) = &self.classes[self.random.random_range(0..choices)];
                let initial = |slot: &Representation| match slot {
                    Representation::Object => Word::Immediate(word::UNBOUND as usize),
                    _ => Word::Raw(0),
                };
                let mut words: Vec<_> = fixed.iter().map(initial).collect();
                if let Some(element) = repeated {
                    words.push(tagged_length);
                    words.resize(words.len() + length, initial(element));
                }
                (
                    world.ask(Service::AllocateInstance, &[*class, repeated.map_or(0, |_| length)]),
                    words,
                )
            }
        };
        // Raw slots hold what would derail a collector that traced them.
        for (index, word) in words.iter_mut().enumerate().filter(|(_, word)| **word == Word::Raw(0))
        {
            assert_eq!(get(address, 1 + index), 0);
            *word = Word::Raw(address + (1 + index) * WORD);
            put(address, 1 + index, self.bits(*word));
        }
        self.nodes.push(Node { address, words, class: class_of(address), is_ambiguous: kind == 0 });
        self.nodes.len() - 1
    }

    /// Stores `value`, a node or else an integer, in some slot of `holder`.
    fn store(&mut self, holder: usize, value: Option<usize>) {
        let count = self.nodes[holder].words.len();
        let index = self.random.random_range(0..count.max(1));
        let Some(&old @ (Word::Immediate(_) | Word::Node(..))) =
            self.nodes[holder].words.get(index)
        else {
            return;
        };
        if matches!(old, Word::Node(..)) && self.random.random_bool(0.7) {
            return;
        }
        let new = match value {
            Some(node) if self.nodes[holder].is_ambiguous => {
                let size = (1 + self.nodes[node].words.len()) * WORD;
                let may_pass_end = self.nodes[node].class == Builtin::Vector.id();
                let offset = if may_pass_end && self.random.random() {
                    size
                } else {
                    self.random.random_range(0..size)
                };
                Word::Node(node, offset)
            }
            Some(node) => Word::Node(node, 0),
            None => Word::Immediate(integer(self.random.random::<i16>().into())),
        };
        let (bits, address) = (self.bits(new), self.nodes[holder].address);
        match holder {
            VARIABLE => put(self.world.variable(index), 0, bits),
            // SAFETY: the value is reachable or new.
            HANDLE => unsafe { self.handles[index].set(bits) },
            PIN => {
                self.world.raw(Service::Pin, &[bits]);
                self.world.raw(Service::Unpin, &[self.bits(old)]);
            }
            _ if self.nodes[holder].is_ambiguous => put(address, 1 + index, bits),
            _ => self.world.store(address, 1 + index, bits),
        }
        self.nodes[holder].words[index] = new;
    }

    fn step(&mut self) {
        let holder = self.wander();
        let value = match self.random.random_range(0..1000) {
            0 => return self.world.collect(true),
            1..4 => return self.world.collect(false),
            4..20 => None,
            20..100 => Some(self.wander()).filter(|&node| node >= ROOT_KINDS),
            _ => Some(self.allocate()),
        };
        self.store(holder, value);
    }

    /// Compares all that is reachable with the model, and returns how many nodes that is.
    fn check(&self) -> usize {
        let mut pending: Vec<_> = (0..ROOT_KINDS).collect();
        let (mut seen, mut cleared) = (HashSet::new(), Vec::new());
        while let Some(index) = pending.pop() {
            let node = &self.nodes[index];
            assert!(
                index < ROOT_KINDS || class_of(node.address) == node.class,
                "node {index} is lost"
            );
            for (slot, &word) in node.words.iter().enumerate() {
                let actual =
                    if node.address == 0 { self.bits(word) } else { get(node.address, 1 + slot) };
                match word {
                    Word::Weak(target) if actual == FALSE => cleared.push(target),
                    _ => assert_eq!(actual, self.bits(word), "word {slot} of node {index}"),
                }
                if let Word::Node(next, _) | Word::Weak(next) = word
                    && actual != FALSE
                    && seen.insert(next)
                {
                    pending.push(next);
                }
            }
        }
        assert!(!cleared.iter().any(|target| seen.contains(target)), "a live target was cleared");
        seen.len()
    }
}

fn drive(seeds: std::ops::Range<u64>, settings: Settings, steps: usize) {
    let mut most = 0;
    for seed in seeds {
        println!("seed {seed}");
        Image::new().run(settings, |world| {
            let mut stack = [FALSE; 1 + VARIABLES];
            let mut graph = Graph::new(world, seed, &mut stack);
            for step in 1..=steps {
                graph.step();
                if step % (steps / 20) == 0 {
                    most = most.max(graph.check());
                }
            }
            let statistics = world.mutator.statistics();
            assert!(statistics.minor > 0 && statistics.full > 0);
        });
    }
    assert!(most > 200, "the graphs had at most {most} nodes");
}

#[test]
fn nothing_is_lost() {
    drive(0..6, Settings::default(), 60_000);
}

#[test]
fn nothing_is_lost_under_stress() {
    drive(10..16, stressed(1), 5_000);
    drive(20..26, stressed(37), 20_000);
}
