#include "go_asm.h"
#include "textflag.h"

// None of this runs here: it is copied into the vDSO of other processes. It
// follows the C calling convention, and keeps its locals in the red zone.

#define SYS_getpid 39
#define SYS_gettimeofday 96
#define SYS_prctl 157
#define SYS_clock_gettime 228
#define SYS_seccomp 317

#define END LONG $const_endMark

// stub is clock_gettime(DI, SI), gettimeofday(DI, SI) or time(DI), as AL says.
TEXT stub<>(SB), NOSPLIT|NOFRAME, $0
	MOVB  AL, -24(SP)
	MOVQ  SI, R9                 // where the answer goes
	CMPB  AL, $const_asClockGettime
	JEQ   byID
	MOVQ  DI, R9
	CMPB  AL, $const_asGettimeofday
	JNE   wall
	TESTQ SI, SI
	JEQ   wall
	XORL  DI, DI                 // only the time zone
	MOVL  $SYS_gettimeofday, AX
	SYSCALL

wall:
	XORL DI, DI

byID:
	MOVL DI, DI
	CMPL DI, $const_clockIDs
	JCS  shared
	MOVL $SYS_clock_gettime, AX
	SYSCALL
	RET

shared:
	MOVQ $const_tableMark, R10

again:
	MOVBLZX table_Version(R10), R8
	LEAQ    -16(SP), SI
	MOVL    $SYS_clock_gettime, AX
	SYSCALL
	TESTL   AX, AX
	JNE     done
	IMUL3Q  $1000000000, -16(SP), SI
	ADDQ    -8(SP), SI           // the true time
	IMUL3Q  $line__size, DI, DX
	MOVQ    SI, AX
	SUBQ    (table_Lines+line_Anchor)(R10)(DX*1), AX
	MOVQ    (table_Lines+line_Offset)(R10)(DX*1), R11
	MOVQ    (table_Lines+line_Drift)(R10)(DX*1), CX
	CMPB    R8, table_Version(R10)
	JNE     again
	TESTB   $1, R8
	JNE     again
	IMULQ   CX
	MOVL    $const_million, CX
	IDIVQ   CX
	ADDQ    SI, AX
	LEAQ    (AX)(R11*1), R8      // the time shown

	MOVL table_Report(R10), AX
	BTL  DI, AX
	JCC  answer
	MOVL $const_reportMark, DX   // the filter stops here, for the tracer to read DI, SI and R8
	MOVL $SYS_getpid, AX
	SYSCALL

answer:
	MOVQ  R8, AX
	CQO
	MOVL  $1000000000, CX
	IDIVQ CX
	TESTQ R9, R9
	JEQ   status
	MOVQ  AX, (R9)
	CMPB  -24(SP), $const_asGettimeofday
	JHI   done
	JCS   fraction
	MOVL  DX, AX
	XORL  DX, DX
	MOVL  $1000, CX
	DIVL  CX
	MOVL  AX, DX

fraction:
	MOVQ DX, 8(R9)

status:
	CMPB -24(SP), $const_asTime
	JEQ  done
	XORL AX, AX

done:
	RET
	END

// prelude installs the seccomp filter at R12, and starts the program at R13.
TEXT prelude<>(SB), NOSPLIT|NOFRAME, $0
	MOVL $38, DI                 // PR_SET_NO_NEW_PRIVS, which does nothing if R15 is 0
	MOVL R15, SI
	XORL DX, DX
	XORL R10, R10
	XORL R8, R8
	MOVL $SYS_prctl, AX
	SYSCALL
	MOVL $1, DI                  // SECCOMP_SET_MODE_FILTER
	MOVL $4, SI                  // SECCOMP_FILTER_FLAG_SPEC_ALLOW
	MOVQ R12, DX
	MOVL $SYS_seccomp, AX
	SYSCALL
	XORL DX, DX
	JMP  R13
	END

// func templates() (stub, prelude *byte)
TEXT ·templates(SB), NOSPLIT, $0-16
	LEAQ stub<>(SB), AX
	MOVQ AX, stub+0(FP)
	LEAQ prelude<>(SB), AX
	MOVQ AX, prelude+8(FP)
	RET
