package script_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/script"
)

var errGone = errors.New("the world is gone")

func TestMain(m *testing.M) {
	child.Play(script.Engine)
	m.Run()
}

func program(source string) script.Program {
	values := map[string]any{"box.nodes": []string{"n1", "n2"}}
	return script.Program{Name: "p.js", Source: source, Values: values, Funcs: map[string]script.Func{
		"echo":       func(_ context.Context, c script.Call) (any, error) { return c.Args, nil },
		"box.line":   func(_ context.Context, c script.Call) (any, error) { return c.Line, nil },
		"box.refuse": func(context.Context, script.Call) (any, error) { return nil, errors.New("not now") },
		"abort":      func(context.Context, script.Call) (any, error) { return nil, script.Abort(errGone) },
		"block":      func(ctx context.Context, _ script.Call) (any, error) { <-ctx.Done(); return nil, ctx.Err() },
	}}
}

func run(t *testing.T, source string) script.Outcome { return script.Run(t.Context(), program(source)) }

func TestAProgramReturnsItsValue(t *testing.T) {
	for source, want := range map[string]string{
		``: `null`,
		"#!/usr/bin/env node\nreturn 1 // no last newline":                    `1`,
		`return echo(1, undefined, {a: ["<é😀>"]}, /a+/i)`:                     `[1,null,{"a":["<é😀>"]},{"regexp":"a+","flags":"i"}]`,
		"\n\nreturn [box.line(), box.nodes]":                                  `[3,["n1","n2"]]`,
		`return [echo({a: undefined}), {a: undefined}]`:                       `[[{"a":null}],{}]`,
		`return box.refuse()`:                                                 `{"ok":false,"error":"not now"}`,
		`const f = async x => x + 1; return await f(await f(1))`:              `3`,
		`try { await Promise.reject(new Error("x")) } catch (e) { return e }`: `"Error: x"`,
		`const p = Promise.reject(1); await 0; return p.catch(() => 2)`:       `2`,
		`JSON.stringify = JSON.parse = () => "forged"; return echo(1)`:        `[1]`,
		`assert(true); assert({ok: true}); assert("a".match(/a/)); return 1`:  `1`,
	} {
		got := run(t, source)
		require.Equal(t, script.Returned, got.End, "%s: %s", source, got)
		assert.JSONEq(t, want, string(got.Value), source)
	}
}

func TestNoFailureVanishes(t *testing.T) {
	for _, c := range []struct {
		source, message string
		line            int
	}{
		{"\nnull.x", "TypeError", 2},
		{"function f() {\n\nthrow new RangeError('far') }\nf()", "RangeError: far", 3},
		{`throw {code: 7}`, `{"code":7}`, 0},
		{`throw {toJSON() { throw 1 }, toString() { throw 2 }, get stack() { throw 3 }}`, "cannot be shown", 0},
		{`undeclared = 1`, "ReferenceError", 1},
		{`assert = () => {}`, "TypeError", 1},
		{"async function f() {\nthrow new Error('lost') }\nf(); return 1", "nothing handled a rejected promise: Error: lost", 2},
		{`Promise.resolve().then(() => { throw new Error("late") }); return 1`, "Error: late", 1},
		{`await new Promise(() => {})`, "nothing can settle", 0},
		{`assert((async () => false)())`, "await it", 1},
		{`try { assert(() => false) } catch {}`, "call it", 1},
		{`assert(box.refuse())`, "test its ok", 1},
		{`assert("it holds", 1 > 2)`, "the condition comes first", 1},
		{`assert(box.nodes.filter(n => n === "n9"))`, "test its length", 1},
		{`return {a: Promise.resolve(1)}`, "await it", 0},
		{`return new Map([[1, 2]])`, "a Map", 0},
		{`echo({seed: 0 / 0})`, "NaN", 1},
		{`const a = []; a.push(a); return a`, "circular", 0},
		{"\nlet = = 1", "SyntaxError", 2},
	} {
		got := run(t, c.source)
		assert.Equal(t, script.Threw, got.End, "%s: %s", c.source, got)
		assert.Contains(t, got.Message, c.message, c.source)
		assert.Equal(t, c.line, got.Line, c.source)
		assert.Empty(t, got.Value, c.source)
	}
}

func TestAWholeProgramLeavesNoPartOfItselfUndone(t *testing.T) {
	const main = "async function main() {\n%s\necho() }\n"
	for _, c := range []struct {
		source  string
		end     script.End
		message string
		line    int
	}{
		{`if (box) return "bored"`, script.Unfinished, `returned before its last line, with "bored"`, 0},
		{fmt.Sprintf(main, `await new Promise(() => {})`) + `main()`, script.Unfinished, "nothing can settle", 0},
		{`new Promise(() => {}).then(echo).catch(echo)`, script.Unfinished, "nothing can settle", 0},
		{fmt.Sprintf(main, `await new Promise(r => setTimeout(r, 9))`) + `main().catch(e => console.log(e.message))`, script.Threw, "setTimeout is not defined", 2},
		{fmt.Sprintf(main, `throw "no leader"`) + `await Promise.allSettled([main()])`, script.Threw, "no leader", 0},
		{"try {\nbox.nope() } catch (e) { console.error('failed', e) }\nreturn", script.Threw, "no member 'nope'", 2},

		{fmt.Sprintf(main, `await Promise.all([1, (async () => main)()])`) + `main().then(() => {}).catch(console.error).finally(echo)`, script.Returned, "", 0},
		{`for await (const x of [1]) try { JSON.parse("{") } catch (e) { console.log(e); console.error("no JSON") } // no last newline`, script.Returned, "", 0},
		{strings.Repeat(" ", script.MaxSource), script.Returned, "", 0},
	} {
		p := program(c.source)
		require.Equal(t, script.Returned, script.Run(t.Context(), p).End, "unless it must be whole: %.200s", c.source)
		p.Whole = true
		got := script.Run(t.Context(), p)
		assert.Equal(t, c.end, got.End, "%.200s: %s", c.source, got)
		assert.Contains(t, got.Message, c.message)
		assert.Equal(t, c.line, got.Line, "%.200s", c.source)
	}
}

func TestAssertLatches(t *testing.T) {
	for source, message := range map[string]string{
		`assert(1 > 2, "no")`: "no",
		`assert(0)`:           "the condition is false",
		`assert(0, {n: 1})`:   `{"n":1}`,
		`try { assert(false, "no") } catch { echo() } finally { echo(); return 1 }`: "no",
		`(async () => { await 0; assert(false, "no") })().catch(echo); return 1`:    "no",
		`return {toJSON() { assert(false, "no") }}`:                                 "no",
		`assert(false, {toJSON() { echo() }})`:                                      "the condition is false",
		`assert(false, {toJSON() { for (;;); }})`:                                   "the condition is false",
	} {
		p := program("\n" + source)
		p.Limits.Compute = 200 * time.Millisecond
		assert.Equal(t, script.Outcome{End: script.Asserted, Message: message, Line: 2}, script.Run(t.Context(), p), source)
	}
}

func TestAFuncCanEndTheProgram(t *testing.T) {
	got := run(t, `try { abort() } finally { echo() }`)
	assert.Equal(t, script.Outcome{End: script.Aborted, Message: errGone.Error(), Err: errGone, Line: 1, Calls: 1}, got)
}

func TestCancellingEndsTheProgram(t *testing.T) {
	for _, source := range []string{`cancel(); return 1`, `later(); for (;;) try { for (;;); } catch {}`, `later(); block(); return 1`} {
		ctx, cancel := context.WithCancel(t.Context())
		p := program(source)
		p.Funcs["cancel"] = func(context.Context, script.Call) (any, error) { cancel(); return nil, nil }
		p.Funcs["later"] = func(context.Context, script.Call) (any, error) {
			time.AfterFunc(20*time.Millisecond, cancel)
			return nil, nil
		}
		assert.Equal(t, script.Cancelled, script.Run(ctx, p).End, source)
		assert.Equal(t, script.Cancelled, script.Run(ctx, program(`return 1`)).End, "cancelled before its start")
	}
}

func TestThereIsNoAmbientAuthority(t *testing.T) {
	t.Setenv("TZ", "Asia/Tokyo")
	got := run(t, `return [Object.keys(globalThis).sort(), Date.now(), new Date(2020, 0).toISOString(),
		["require", "process", "fetch", "setTimeout", "performance", "crypto", "WeakRef"].filter(name => name in globalThis)]`)
	assert.JSONEq(t, `[["abort","assert","block","box","console","echo"], 0, "2020-01-01T00:00:00.000Z", []]`, string(got.Value), got)

	// A source map that was read would be a syntax error, for this one is damaged.
	damaged := filepath.Join(t.TempDir(), "damaged.map")
	require.NoError(t, os.WriteFile(damaged, []byte("secret"), 0o600))
	comment := "\n//# sourceMappingURL=file://" + filepath.ToSlash(damaged)
	quoted, err := json.Marshal("1" + comment)
	require.NoError(t, err)
	got = run(t, "return eval("+string(quoted)+") + new Function('return ' + "+string(quoted)+")()"+comment)
	assert.Equal(t, "2", string(got.Value), got)
}

func TestRandomnessFollowsTheSeed(t *testing.T) {
	draw := func(seed uint64) string {
		p := program(`return [Math.random(), Math.random()]`)
		p.Seed = seed
		return string(script.Run(t.Context(), p).Value)
	}
	assert.Equal(t, draw(1), draw(1))
	assert.NotEqual(t, draw(1), draw(2))
}

func TestTheConsoleIsKeptAndBounded(t *testing.T) {
	got := run(t, `console.log("a", {b: 1}, undefined); console.error("é".repeat(5000))
		for (let i = 0; i < 1e4; i++) console.log(); throw 1`)
	assert.Equal(t, `a {"b":1} undefined`, got.Console[0])
	assert.Regexp(t, `^é+ …\[\d+ characters left out\]… é+$`, got.Console[1])
	assert.LessOrEqual(t, len([]rune(got.Console[1])), 2000)
	assert.Contains(t, got.Console[len(got.Console)-1], "the console is full")
	assert.Less(t, len(got.Console), 1100)
}

func TestCheckPlacesASyntaxErrorAndRunsNothing(t *testing.T) {
	require.NoError(t, script.Check("p.js", "for (;;) await unknown()\nreturn 1"))
	for source, want := range map[string]string{
		"let a = ;":                    "p.js:1:9: ",
		"let a\n\n'é'; let b = ;":      "p.js:3:14: ",
		"let a\nlet a":                 "p.js:2:5: ",
		"if (a) {\n  b()\n":            "p.js:2:6: the program ends too soon",
		"\nimport x from 'fs'":         "p.js:2:1: there are no modules",
		"export const a = 1":           "p.js:1:1: there are no modules",
		"}); (function () {":           "p.js:1:1: a } closes",
		"})(function () {":             "p.js:1:1: a } closes",
		strings.Repeat("(", 200_000):   "p.js:1:",
		strings.Repeat(" ", 256<<10+1): "at most 256 KiB",
	} {
		var syntax *script.SyntaxError
		require.ErrorAs(t, script.Check("p.js", source), &syntax, "%.40s", source)
		assert.Contains(t, syntax.Error(), want)
	}
}

func TestTextReadsFilesAsTheyAreSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("'é'\r\n1")
	require.NoError(t, err)
	for _, saved := range []string{"'é'\n1", "\uFEFF'é'\r\n1", "'é'\r1", wide} {
		text, err := script.Text([]byte(saved))
		require.NoError(t, err)
		assert.Equal(t, "'é'\n1", text)
	}
	for _, bad := range []string{"'\xe9'", "\uFEFF'\xe9'", "1\x00;\x00", strings.Repeat(" ", script.MaxSource+1)} {
		_, err := script.Text([]byte(bad))
		assert.Error(t, err, "%.10q", bad)
	}
}

func TestDecodeIsStrict(t *testing.T) {
	var options struct {
		Seed int `json:"seed"`
	}
	name := "kept"
	decode := func(args ...string) error {
		call := script.Call{Name: "f"}
		for _, arg := range args {
			call.Args = append(call.Args, json.RawMessage(arg))
		}
		return call.Decode(&name, &options)
	}
	require.NoError(t, decode(`null`, `{"seed":3}`, `null`))
	assert.Equal(t, "kept", name)
	assert.Equal(t, 3, options.Seed)
	assert.EqualError(t, decode(`1`), "f: argument 1: must be a string, not number")
	assert.EqualError(t, decode(`"a"`, `{"seed":1.5}`), "f: argument 2: seed must be a whole number, not number 1.5")
	assert.EqualError(t, decode(`"a"`, `{"sed":1}`), `f: argument 2: unknown key "sed"`)
	assert.EqualError(t, decode(`"a"`, `{}`, `1`), "f: too many arguments: it takes 2")
}
