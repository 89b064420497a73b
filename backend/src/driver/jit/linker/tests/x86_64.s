# Exits with 0 if each relocation gave the right address, or else with the number of the check.
# `far` is a distant function that returns 7, and `far_word` a distant word that holds 9.

.macro expect value
  inc %edi
  cmp $\value, %rax
  jne exit
.endm

.text
.globl start
start:
  xor %edi, %edi
  call near@PLT; expect 3
  call far@PLT; expect 7
  call to_far; expect 7
  call *far@GOTPCREL(%rip); expect 7
  mov far_word@GOTPCREL(%rip), %rax; mov (%rax), %rax; expect 9
  mov absent@GOTPCREL(%rip), %rax; expect 0
  mov words+8(%rip), %rax; expect 5
  movq $6, zero(%rip); mov zero(%rip), %rax; expect 6
  mov pointer(%rip), %rax; mov (%rax), %rax; expect 5
  lea distance(%rip), %rax; add (%rax), %rax; mov (%rax), %rax; expect 5
  mov $words+8, %eax; mov (%rax), %rax; expect 5
  mov words+8, %rax; expect 5

  lea _GLOBAL_OFFSET_TABLE_(%rip), %rbx
  movabs $words@GOTOFF, %rax; mov (%rbx,%rax), %rax; expect 4
1:
  lea 1b(%rip), %rbx; movabs $_GLOBAL_OFFSET_TABLE_-1b, %rax; add %rax, %rbx
  movabs $far_word@GOT, %rax; mov (%rbx,%rax), %rax; mov (%rax), %rax; expect 9
  movabs $far@PLTOFF, %rax; add %rbx, %rax; call *%rax; expect 7
  xor %edi, %edi
exit:
  mov $60, %eax
  syscall

.section .text.other, "ax"
near:
  mov $3, %eax
  ret
to_far:
  jmp far@PLT

.section .rodata
distance: .quad words+8 - .

.data
words: .quad 4, 5
pointer: .quad words+8

.comm zero, 8, 8
.weak absent
