# As x86_64.s.

.macro expect value
  addi s1, s1, 1
  li t0, \value
  beq a0, t0, 9f
  j exit
9:
  li a0, -1
.endm

# Jumps forward and back again, so that each bit of the distance is seen both set and clear.
.macro there_and_back size, type, instruction, distance
.Lthere\@:
  .reloc ., \type, .Lback\@
  \size \instruction
.Lhome\@:
  j .Lend\@
  .space \distance - 8
.Lback\@:
  .reloc ., \type, .Lhome\@
  \size \instruction
.Lend\@:
.endm

.text
.globl start
start:
  li s1, 0
  call near; expect 3
  call far; expect 7
  call to_far; expect 7
  lga a0, far_word; ld a0, (a0); expect 9
  lga a0, absent; expect 0
  ld a0, words+8; expect 5
  ld a0, words+8+0x800; expect 6
  li a1, 8; sd a1, zero_word, a0; ld a0, zero_word; expect 8
  li a1, 2; sd a1, zero_word+0x7f8, a0; ld a0, zero_word+0x7f8; expect 2
  ld a0, pointer; ld a0, (a0); expect 5
  lwu a0, short_pointer; ld a0, (a0); expect 5
  lla a0, distance; lw a1, (a0); add a0, a0, a1; ld a0, (a0); expect 5

  # The low part comes first.
  j 2f
1:
  ld a0, %pcrel_lo(2f)(a0); expect 4
  j 3f
2:
  auipc a0, %pcrel_hi(words)
  j 1b
3:
  ld a0, differences; expect 9
  lwu a0, differences+8; expect 9
  lhu a0, differences+12; expect 9
  lbu a0, differences+14; expect 9
  lbu a0, differences+15; expect 8
  lwu a0, differences+16; expect 8
  lhu a0, differences+20; expect 8
  lbu a0, differences+22; expect 0x48

  li a0, 0
  there_and_back .long, R_RISCV_BRANCH, 0x63, 0xa6c
  there_and_back .long, R_RISCV_BRANCH, 0x63, 0xcca
  there_and_back .long, R_RISCV_JAL, 0x6f, 0xa6cc
  there_and_back .short, R_RISCV_RVC_BRANCH, 0xc101, 0xac
  there_and_back .short, R_RISCV_RVC_BRANCH, 0xc101, 0xca
  there_and_back .short, R_RISCV_RVC_JUMP, 0xa001, 0x56c
  there_and_back .short, R_RISCV_RVC_JUMP, 0xa001, 0x39a
  li s1, 0
exit:
  mv a0, s1
  li a7, 93
  ecall

.section .text.other, "ax"
near:
  li a0, 3
  ret
to_far:
  tail far

.macro difference size, first, second, initial
  .reloc ., R_RISCV_\first, words+8
  .reloc ., R_RISCV_\second, words
  \size \initial
.endm

.section .rodata
.balign 8
differences:
  difference .quad, ADD64, SUB64, 1
  difference .long, ADD32, SUB32, 1
  difference .short, ADD16, SUB16, 1
  difference .byte, ADD8, SUB8, 1
  difference .byte, SET8, SUB8, 1
  difference .long, SET32, SUB32, 1
  difference .short, SET16, SUB16, 1
  difference .byte, SET6, SUB6, 0x41
.balign 4
distance:
  .reloc ., R_RISCV_32_PCREL, words+8
  .long 0

.data
.balign 8
words: .quad 4, 5
.space 0x7f8
.quad 6
pointer: .quad words+8
short_pointer: .long words+8

.bss
.balign 8
zero_word: .space 0x800

.weak absent
