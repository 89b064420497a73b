//! Generic functions: their methods, and the trees that cache their dispatch.
//!
//! A tree is made of heap objects, so it dies with its generic function. Each step narrows the
//! methods down by one argument, and is added when a call first needs it.

mod grow;
mod map;
mod methods;
mod node;

pub(crate) use methods::Signature;

use crate::abi::Cause;
use crate::errors::{Fault, Outcome};
use crate::{context::Context, model::Builtin, object::Object};
use methods::Generic;
use node::{Kind, Node};

/// Where following the cache ends.
enum Stop {
    Method(Object),
    /// The node has no child for these arguments.
    Miss(Node),
}

impl Context {
    /// The method for a call of a generic function or a node, with its arguments in the buffer.
    #[inline]
    pub fn dispatch(&mut self, callee: Object, count: usize) -> Outcome {
        let (generic, start) = match Node::of(callee) {
            Some(node) => (node.generic(), Some(node)),
            None => (Generic(callee), Generic(callee).root()),
        };
        if !generic.signature().accepts(count) {
            return Err(Fault::new(Cause::ArgumentCount, generic.0, Object::count(count)));
        }
        if let Some(start) = start
            && let Stop::Method(method) = self.follow(start, count)?
        {
            return Ok(method);
        }
        self.dispatch_and_cache(callee, count)
    }

    #[cold]
    fn dispatch_and_cache(&mut self, callee: Object, count: usize) -> Outcome {
        self.build_from_buffer(count, |context| {
            let mut node = match Node::of(callee) {
                Some(node) => node,
                None => context.root_of(Generic(callee), count)?,
            };
            loop {
                match context.follow(node, count)? {
                    Stop::Method(method) => return Ok(method),
                    Stop::Miss(last) => node = last,
                }
                context.add_child(node, count)?;
            }
        })
    }

    #[inline]
    fn follow(&self, mut node: Node, count: usize) -> Outcome<Stop> {
        let arguments = &self.buffer[..count];
        loop {
            let child = match node.kind() {
                Kind::Class => node.children().get(class_key(arguments[node.position()])),
                Kind::Value => node.child_for_value(arguments[node.position()]),
                Kind::Keywords => {
                    check_keywords(node, &arguments[node.position()..])?;
                    node.only_child()
                }
                Kind::Plain => node.only_child(),
                Kind::Ambiguous => None,
            };
            match child {
                Some(child) if child.is(Builtin::DispatchNode) => node = Node(child),
                Some(method) => return Ok(Stop::Method(method)),
                None => return Ok(Stop::Miss(node)),
            }
        }
    }
}

fn class_key(object: Object) -> Object {
    Object::count(object.class() as usize)
}

fn check_keywords(node: Node, pairs: &[Object]) -> Outcome<()> {
    let generic = node.generic().0;
    if !pairs.len().is_multiple_of(2) {
        return Err(Fault::of(Cause::OddKeywords, generic));
    }
    match pairs.iter().step_by(2).find(|keyword| !node.keywords().contains(keyword)) {
        Some(&keyword) => Err(Fault::new(Cause::UnknownKeyword, generic, keyword)),
        None => Ok(()),
    }
}
