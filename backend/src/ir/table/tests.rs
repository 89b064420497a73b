//! The columns of each row agree with each other, and the manual lists every word.

use super::*;
use cranelift_entity::EntityRef;

fn written() -> impl Iterator<Item = Op> {
    Op::words().map(|(_, constructor)| match constructor {
        Constructor::None(op) => op,
        Constructor::Function(op) => op(FuncId::new(0), false),
        Constructor::Class(op) => op(ClassId::new(0)),
        Constructor::Slot(op) => op(SlotId::new(0)),
        Constructor::Variable(op) => op(VarId::new(0)),
        Constructor::Index(op) => op(0),
        Constructor::Cause(op) => op(Cause::WrongType),
    })
}

#[test]
fn whatever_allocates_signals_or_calls_may_collect() {
    for op in written() {
        let effects = op.row().effects;
        let must = effects.allocates != Allocates::Nothing || effects.signals != Signals::Never;
        assert!(effects.collects || !must, "{op:?}");
        if op.is_call() {
            let worst = (State::Anything, State::Anything, Signals::Maybe);
            assert_eq!((effects.reads, effects.writes, effects.signals), worst, "{op:?}");
        }
    }
}

#[test]
fn a_row_has_the_immediate_that_its_columns_refer_to() {
    for op in written() {
        let Row { operands, results, effects, .. } = op.row();
        let has = |typed| operands.contains(&typed) || results.contains(&typed);
        let touches = |state| effects.reads == state || effects.writes == state;
        let is_class = matches!(op.immediate(), Immediate::Class(_));
        let is_slot = matches!(op.immediate(), Immediate::Slot(_));
        let is_variable = matches!(op.immediate(), Immediate::Variable(_));
        assert_eq!(is_class, effects.allocates == Allocates::Instance, "{op:?}");
        assert_eq!(is_class, operands.first() == Some(&Typed::Slots), "{op:?}");
        assert_eq!(is_slot, effects.subject == Subject::Accessed, "{op:?}");
        assert_eq!(is_variable, touches(State::Variable), "{op:?}");
        assert!(is_slot || !touches(State::Slot), "{op:?}");
        assert!(is_slot || is_variable || !has(Typed::Content), "{op:?}");
        assert!(is_class || !(has(Typed::Element) || has(Typed::Elements)), "{op:?}");
    }
}

#[test]
fn the_manual_lists_every_instruction() {
    let manual = include_str!("../../../../docs/ir.md");
    for (word, _) in Op::words() {
        assert!([' ', '`'].iter().any(|end| manual.contains(&format!("`{word}{end}"))), "{word}");
    }
}
