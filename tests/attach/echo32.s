# A 32-bit program that prints a newline, and then copies its input to its output.
    .globl _start
_start:
    push $10; mov %esp, %ecx; mov $1, %edx
1:  mov $4, %eax; mov $1, %ebx; int $0x80   # write
    mov $3, %eax; mov $0, %ebx; int $0x80   # read
    cmp $1, %eax; je 1b
    mov %eax, %ebx; mov $1, %eax; int $0x80 # exit
