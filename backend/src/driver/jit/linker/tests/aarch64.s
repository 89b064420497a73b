// As x86_64.s.

.macro expect value
  add x19, x19, 1
  cmp x0, \value
  b.ne exit
  mov x0, -1
.endm

.macro load instruction, register, offset
  adrp x1, words+\offset
  \instruction \register, [x1, :lo12:words+\offset]
.endm

.text
.globl start
start:
  mov x19, 0
  bl before; expect 3
  bl far; expect 7
  bl to_far; expect 7
  bl conditional; expect 3
  bl tested; expect 3
  adrp x0, :got:far_word; ldr x0, [x0, :got_lo12:far_word]; ldr x0, [x0]; expect 9
  adrp x0, :got:absent; ldr x0, [x0, :got_lo12:absent]; expect 0
  adrp x0, _GLOBAL_OFFSET_TABLE_; ldr x0, [x0, :gotpage_lo15:far_word]; ldr x0, [x0]; expect 9
  adrp x0, words+8; add x0, x0, :lo12:words+8; ldr x0, [x0]; expect 5
  adr x0, words+7; ldur x0, [x0, 1]; expect 5
  ldr x0, words+8; expect 5
  load ldrb, w0, 8; expect 5
  load ldrh, w0, 8; expect 5
  load ldr, w0, 8; expect 5
  load ldr, x0, 8; expect 5
  load ldr, q0, 0; fmov x0, d0; expect 4
  ldr x0, pointer; ldr x0, [x0]; expect 5
  ldr w0, short_pointer; ldr x0, [x0]; expect 5
  adr x0, distance; ldr x1, [x0]; ldr x0, [x0, x1]; expect 5
  adr x0, short_distance; ldrsw x1, [x0]; ldr x0, [x0, x1]; expect 5
  movz x0, :abs_g3:far_word; movk x0, :abs_g2_nc:far_word
  movk x0, :abs_g1_nc:far_word; movk x0, :abs_g0_nc:far_word; ldr x0, [x0]; expect 9
  mov x19, 0
exit:
  mov x0, x19
  mov x8, 93
  svc 0
earlier:
  mov x0, 3
  ret

.section .text.other, "ax"
.space 0x1234
before:
  b earlier
to_far:
  b far
conditional:
  cbz xzr, earlier
  ret
tested:
  tbz xzr, 0, earlier
  ret

.section .rodata
.balign 8
distance: .quad words+8 - .
short_distance: .long words+8 - .

.data
.balign 16
.space 0x1ab0
words: .quad 4, 5
pointer: .quad words+8
short_pointer: .long words+8

.weak absent
