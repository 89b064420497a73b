//! Dylan expressions. The first value of each is a small number of any class, and any others are
//! numbers too, so they nest freely.

use crate::choices::Choices;

/// What an expression may use.
#[derive(Clone)]
pub struct Scope<'p> {
    pub choices: Choices<'p>,
    /// How many of the classes `<c0>`, `<c1>` and so on exist.
    pub classes: usize,
    /// It calls only what is of a lower rank, so every call ends.
    pub rank: usize,
    /// How much deeper it may nest.
    pub depth: usize,
    pub numbers: Vec<String>,
    pub objects: Vec<String>,
    /// Those of the blocks around it.
    pub exits: Vec<String>,
}

impl<'p> Scope<'p> {
    /// That of the body of a function.
    pub fn function(&self, rank: usize, depth: usize, numbers: &[&str]) -> Self {
        let numbers = numbers.iter().map(|&name| name.into()).collect();
        Self { rank, depth, numbers, objects: Vec::new(), exits: Vec::new(), ..self.clone() }
    }

    pub fn with_number(&self, name: &str) -> Self {
        let mut inner = self.clone();
        inner.numbers.push(name.into());
        inner
    }

    pub fn number(&self) -> String {
        let Some(choices) = self.choices.part() else { return "1".into() };
        let inner = Self { choices, depth: self.depth.saturating_sub(1), ..self.clone() };
        if self.depth == 0 {
            return inner.leaf();
        }
        match inner.choices.weighted(&[1, 6, if self.rank > 0 { 7 } else { 0 }, 3, 3, 3]) {
            0 => inner.leaf(),
            1 => inner.arithmetic(),
            2 => inner.call(),
            3 => inner.binding(),
            4 => inner.block(),
            _ => format!("begin {}; {} end", inner.effect(), inner.number()),
        }
    }

    /// One that is sure to depend on `argument`, or else any, which may end in a tail call.
    pub fn body(&self, argument: &str) -> String {
        let any = self.number();
        if self.choices.one_in(2) { any } else { format!("({argument} + {any})") }
    }

    /// One that can be kept and fed back without growing.
    pub fn bounded(&self) -> String {
        format!("modulo({}, 1009)", self.number())
    }

    pub fn literal(&self) -> &'static str {
        self.choices.pick(&["0", "3", "7", "-5", "2.5d0", "-0.75d0", "0.0d0", "1.5"])
    }

    pub fn index(&self) -> &'static str {
        self.choices.pick(&["0", "3", "logand(*tick*, 3)", "logand(*tick*, 1)"])
    }

    pub fn class(&self) -> String {
        format!("<c{}>", self.choices.below(self.classes))
    }

    pub fn object(&self) -> String {
        let shared = ["object".into(), format!("$objects[{}]", self.index())];
        self.choices.any(self.objects.iter().cloned().chain(shared)).expect("there are some")
    }

    /// Somewhere that takes any number.
    pub fn place(&self) -> String {
        match self.choices.below(3) {
            0 => format!("v{}", self.choices.below(3)),
            1 => format!("{}.s{}", self.object(), self.choices.below(2)),
            _ => format!("items[{}]", self.index()),
        }
    }

    fn leaf(&self) -> String {
        let local = self.choices.any(&self.numbers);
        match (self.choices.weighted(&[12, 8, 4, 1]), local) {
            (0, Some(local)) => local.clone(),
            (0 | 1, _) => self.place(),
            (2, _) => self
                .choices
                .pick(&["2", "$c", "whole", "object.whole-slot", "logand(*tick*, 7)"])
                .into(),
            _ => self.choices.pick(&["real", "object.real-slot", "$doubles[1]"]).into(),
        }
    }

    fn condition(&self) -> String {
        match self.choices.below(6) {
            0 => "*tick* > *when*".into(),
            1 => "*tick* == *when*".into(),
            2 => format!("logand(*tick*, {}) == 1", self.choices.pick(&[1, 7, 1023])),
            3 => format!("instance?({}, {})", self.object(), self.class()),
            4 => format!("instance?({}, <integer>)", self.leaf()),
            _ => {
                format!("{} {} {}", self.leaf(), self.choices.pick(&["<", "=", ">="]), self.leaf())
            }
        }
    }

    fn arithmetic(&self) -> String {
        let (a, b) = (self.number(), self.number());
        match self.choices.below(8) {
            0 | 1 => format!("({a} + {b})"),
            2 => format!("({a} - {b})"),
            3 => format!("(modulo({a}, 61) * modulo({b}, 17))"),
            4 => format!("{}({a}, {b})", self.choices.pick(&["min", "max", "values"])),
            5 => format!("floor/({a} + {b}, 3)"),
            _ => format!("if ({}) {a} else {b} end", self.condition()),
        }
    }

    pub fn call(&self) -> String {
        let rank =
            if self.choices.one_in(3) { self.choices.below(self.rank) } else { self.rank - 1 };
        let (a, b) = (self.leaf(), self.number());
        let keywords = ["", ", scale: 2", ", shift: v0, scale: 3", ", shift: 1, shift: 2"];
        let keywords = self.choices.pick(&keywords);
        let subject = if self.choices.one_in(3) { a.clone() } else { self.object() };
        match self.choices.below(9) {
            0 | 1 => format!("f{rank}({a}, {b})"),
            2 => format!("h{rank}({a}, {b})"),
            3 => format!("k{rank}({b}{keywords})"),
            4 => format!("apply(f{rank}, {a}, list({b}))"),
            5 => format!("gk{rank}({subject}, {b}{keywords})"),
            _ => format!("g{rank}({subject}, {b})"),
        }
    }

    fn binding(&self) -> String {
        let (name, first) = (format!("n{}", self.numbers.len()), self.number());
        let mut inner = self.with_number(&name);
        let (bindings, last) = match self.choices.below(8) {
            0 => (format!("let {name} = {first}"), String::new()),
            1 => (format!("let {name} :: <integer> = truncate({first})"), String::new()),
            2 => (format!("let ({name}, #rest more) = {first}"), " + reduce(\\+, 0, more)".into()),
            3 => (format!("let ({name}, other) = {first}"), " - (other | 9)".into()),
            4 => {
                let step = format!("method () {name} := {} end", inner.bounded());
                (format!("let {name} = {first}; let step = {step}; step()"), " + step()".into())
            }
            5 => {
                let object = format!("o{}", self.objects.len());
                inner.objects.push(object.clone());
                let made = format!("let {object} = make({}, s0: {name})", self.class());
                let effect = inner.effect();
                (format!("let {name} = {first}; {made}; {effect}"), format!(" + {object}.s0"))
            }
            6 => {
                let step = inner.bounded();
                let body = format!("if (left == 0) {name} else again(left - 1, {step}) end");
                return format!(
                    "begin local method again (left, {name}) {body} end; again(2, {first}) end"
                );
            }
            _ => {
                let step = inner.bounded();
                return format!(
                    "for (j from 0 below 2, {name} = {first} then {step}) finally {name} end"
                );
            }
        };
        format!("begin {bindings}; {}{last} end", inner.number())
    }

    fn block(&self) -> String {
        let (exit, mut inner) = (format!("exit{}", self.exits.len()), self.clone());
        inner.exits.push(exit.clone());
        let handled = "exception (<error>) 11 end";
        match self.choices.below(7) {
            0 | 1 => format!("block ({exit}) {}; {} end", inner.exit(), inner.number()),
            2 => {
                let (body, last, cleanup) = (inner.exit(), inner.number(), self.effect());
                format!(
                    "block ({exit}) {body}; {last} cleanup *cleanups* := *cleanups* + 1; {cleanup} end"
                )
            }
            3 => format!("dynamic-bind (v1 = {}) {} end", self.bounded(), self.number()),
            4 => format!("block () ({} + *huge*) - *huge* {handled}", self.number()),
            5 => {
                let typed =
                    self.choices.pick(&["whole", "real", "object.whole-slot", "$doubles[1]"]);
                format!("block () {typed} := {} {handled}", self.bounded())
            }
            _ => {
                let (condition, last) = (self.condition(), self.number());
                format!("block () if ({condition}) error(\"no\") end; {last} {handled}")
            }
        }
    }

    fn exit(&self) -> String {
        let Some(exit) = self.choices.any(&self.exits) else { return "#f".into() };
        let (condition, value) = (self.condition(), self.number());
        match self.choices.below(4) {
            0 => format!("if ({condition}) {exit}({value}) end"),
            1 => format!("if ({condition}) {exit}({value}, {}) end", self.leaf()),
            2 => format!("if ({condition}) leave({exit}, {value}, 2) end"),
            _ => {
                format!("do(method (item) if ({condition}) {exit}({value} + item) end end, items)")
            }
        }
    }

    /// A statement, whose values may be anything.
    pub fn effect(&self) -> String {
        match self.choices.weighted(&[3, 3, 2, 1]) {
            0 => format!("{} := {}", self.place(), self.bounded()),
            1 => "if (*tick* == *when*) *change*() end".into(),
            2 => format!("if (*tick* == *when*) {} end", self.change()),
            _ => self.exit(),
        }
    }
}
