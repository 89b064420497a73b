//! Generic functions: their methods, and the trees that cache their dispatch.
//!
//! A tree is made of heap objects, so it dies with its generic function. Each step narrows the
//! methods down by one argument, and is added when a call first needs it. Calls read a tree
//! without a lock, and all changes are made with the [`Dispatcher`]'s.

mod grow;
mod guards;
mod map;
mod methods;
mod node;

pub(crate) use methods::Signature;
#[cfg(not(milkwood_standalone))]
pub(crate) use methods::plain_methods;

use crate::abi::Cause;
use crate::errors::{Fault, Outcome};
use crate::model::{self, KeywordError};
use crate::{context::Context, object::Object, views::View};
use grow::Grower;
use methods::Generic;
use node::{Kind, Node};

#[derive(Default)]
pub(crate) struct Dispatcher {
    pub guards: guards::Guards,
    /// How many calls have had to sort methods.
    pub misses: usize,
}

/// Where following the cache ends.
enum Stop {
    Method(Object),
    /// The node has no child for these arguments.
    Miss(Node),
}

impl Context {
    /// The method for a call of a generic function or a node, with its arguments in the buffer.
    ///
    /// # Safety
    /// As for [`Self::build`]. `callee` is one of those, and has that many arguments.
    #[inline]
    pub unsafe fn dispatch(&mut self, callee: Object, count: usize) -> Outcome {
        let (generic, start) = match Node::of(callee) {
            Some(node) => (node.generic(), Some(node)),
            // SAFETY: as the caller promises.
            None => unsafe { (Generic::unchecked(callee), Generic::unchecked(callee).root()) },
        };
        if !generic.signature().accepts(count) {
            return Err(Fault::new(Cause::ArgumentCount, generic.object(), Object::count(count)));
        }
        if let Some(start) = start
            // SAFETY: as the caller promises.
            && let Stop::Method(method) = follow(start, unsafe { self.buffered(count) })?
        {
            return Ok(method);
        }
        // SAFETY: as the caller promises.
        unsafe { self.dispatch_and_cache(callee, count) }
    }

    /// # Safety
    /// As for [`Self::dispatch`].
    #[cold]
    unsafe fn dispatch_and_cache(&mut self, callee: Object, count: usize) -> Outcome {
        // SAFETY: as the caller promises. The buffer keeps the arguments alive.
        unsafe {
            self.build_from_buffer(count, |context| {
                let arguments = context.buffered(count).to_vec();
                let mut dispatcher = context.program().dispatcher.lock();
                let mut grower = Grower { context, misses: &mut dispatcher.misses };
                let start = match Node::of(callee) {
                    Some(node) => node,
                    None => grower.root_of(Generic::unchecked(callee), &arguments)?,
                };
                grower.follow_and_grow(start, &arguments)
            })
        }
    }
}

impl Grower<'_> {
    fn follow_and_grow(&mut self, mut node: Node, arguments: &[Object]) -> Outcome {
        loop {
            match follow(node, arguments)? {
                Stop::Method(method) => return Ok(method),
                Stop::Miss(last) => node = last,
            }
            self.add_child(node, arguments)?;
        }
    }
}

#[inline(always)]
fn follow(mut node: Node, arguments: &[Object]) -> Outcome<Stop> {
    loop {
        let child = match node.kind() {
            Kind::Class => node.child_for_class(class_key(arguments[node.position()])),
            Kind::Value => node.child_for_value(arguments[node.position()]),
            Kind::Keywords => {
                check_keywords(node, &arguments[node.position()..])?;
                node.only_child()
            }
            Kind::Plain => node.only_child(),
            Kind::Ambiguous => None,
        };
        match child {
            Some(child) if let Some(next) = Node::of(child) => node = next,
            Some(method) => return Ok(Stop::Method(method)),
            None => return Ok(Stop::Miss(node)),
        }
    }
}

fn class_key(object: Object) -> Object {
    Object::count(object.class() as usize)
}

fn check_keywords(node: Node, pairs: &[Object]) -> Outcome<()> {
    let generic = node.generic().object();
    model::check_keywords(pairs, |it| node.keywords().contains(&it)).map_err(|error| match error {
        KeywordError::Odd => Fault::of(Cause::OddKeywords, generic),
        KeywordError::Unknown(keyword) => Fault::new(Cause::UnknownKeyword, generic, keyword),
    })
}
