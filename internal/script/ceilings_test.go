package script_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/script"
)

func TestEachCeilingEndsAProgramAndLetsItsControlThrough(t *testing.T) {
	quick := script.Limits{Compute: 200 * time.Millisecond}
	small := script.Limits{Memory: 16 << 20, Compute: time.Minute}
	const recurse = `const f = n => n ? f(n - 1) + 1 : 0; `
	const nest = `const nest = n => { let a = []; while (n--) a = [a]; return a }; `
	const wrap = `const wrap = n => { let p = {}; const traps = {}; while (n--) p = new Proxy(p, traps); return p }; `
	for name, c := range map[string]struct {
		ceiling       script.Ceiling
		limits        script.Limits
		over, control string
	}{
		"a loop":              {script.CeilingCompute, quick, `while (true) {}`, `for (let i = 0; i < 1000; i++) {}`},
		"a loop that catches": {script.CeilingCompute, quick, `for (;;) try { for (;;); } catch {} finally { continue }`, `try { throw 1 } catch {}`},
		"a loop of promises":  {script.CeilingCompute, quick, `for (;;) await 0`, `await 0`},
		"backtracking":        {script.CeilingCompute, quick, `/^(?=a)(a+)+\1b/.test("a".repeat(99))`, `/^(?=a)(a+)+\1b/.test("aaaab")`},
		"waiting":             {script.CeilingWall, script.Limits{Wall: 50 * time.Millisecond}, `block()`, ``},
		"growth":              {script.CeilingMemory, small, `const a = []; for (;;) a.push(new Uint8Array(1e5))`, `for (let i = 0; i < 1000; i++) new Uint8Array(1e5)`},
		"holding":             {script.CeilingMemory, small, `const a = new Uint8Array(3e7); for (;;) a[0] += new Uint8Array(1e5)[0]`, `const a = new Uint8Array(1e7); for (let i = 0; i < 1000; i++) a[0] += new Uint8Array(1e5)[0]`},
		"one string":          {script.CeilingMemory, small, `try { "x".repeat(2 ** 28) } catch {}; for (;;);`, `"x".repeat(2 ** 20)`},
		"one join":            {script.CeilingMemory, small, `Array(2 ** 14).join("x".repeat(2 ** 14))`, `Array(2 ** 5).join("x".repeat(2 ** 14))`},
		"recursion":           {script.CeilingStack, script.Limits{Stack: 100}, recurse + `try { f(110) } catch {}`, recurse + `f(90)`},
		"async recursion":     {script.CeilingStack, script.Limits{}, `const f = async () => f(); f().catch(() => {})`, `const f = n => n && [n - 1].map(f); f(500)`},
		"native recursion":    {script.CeilingStack, script.Limits{}, wrap + `wrap(2e5).x`, wrap + `wrap(100).x`},
		"a deep result":       {script.CeilingStack, script.Limits{}, nest + `return nest(300)`, nest + `return [nest(100), "[".repeat(300)]`},
		"calls":               {script.CeilingCalls, script.Limits{Calls: 3}, `for (;;) try { box.refuse() } catch {}`, `echo(); echo(); echo()`},
		"the result":          {script.CeilingResult, script.Limits{Result: 10}, `return "éééé!"`, `return "éééé"`},
		"arguments":           {script.CeilingResult, script.Limits{}, `const s = "x".repeat(6e5); echo(s, s)`, `echo("x".repeat(6e5))`},
	} {
		t.Run(name, func(t *testing.T) {
			p := program(c.over)
			p.Limits = c.limits
			got := script.Run(t.Context(), p)
			assert.Equal(t, script.Exceeded, got.End, got)
			assert.Equal(t, c.ceiling, got.Ceiling, got)
			assert.Empty(t, got.Value)
			assert.LessOrEqual(t, got.Calls, c.limits.Filled().Calls)

			p.Source = c.control
			p.Limits.Wall *= 1000
			got = script.Run(t.Context(), p)
			assert.Equal(t, script.Returned, got.End, got)
		})
	}
}

func TestWaitingIsNotComputing(t *testing.T) {
	p := program(`nap(); for (let i = 0; i < 1e4; i++); nap(); return 1`)
	p.Limits.Compute = 200 * time.Millisecond
	p.Funcs["nap"] = func(context.Context, script.Call) (any, error) { time.Sleep(p.Limits.Compute); return nil, nil }
	got := script.Run(t.Context(), p)
	assert.Equal(t, script.Returned, got.End, got)
}
