package bank

// answer is whether some of the transfers in doubt make up a difference.
type answer int

const (
	no answer = iota
	yes
	tooHard
)

const (
	// stepsPerState makes a step take about as long as one of the other searches.
	stepsPerState = 8
	bytesPerState = 48
)

// budget is what the searches of one history have left.
type budget struct{ steps, memory int64 }

// within runs a search on at most so many of the steps.
func (b *budget) within(steps int64, search func() answer) answer {
	kept := max(0, b.steps-steps)
	b.steps -= kept
	defer func() { b.steps += kept }()
	return search()
}

// explains reports whether some of the transfers in doubt change each balance by its gap. It leaves gap as it was.
func (d *doubt) explains(gap []int64, b *budget) answer {
	b.steps -= int64(len(d.cuts))
	for _, c := range d.cuts {
		var change int64
		for _, a := range c.accounts {
			change += gap[a]
		}
		if !c.has(change) {
			return no
		}
	}
	var hash uint64
	for a, change := range gap {
		hash += weight(int64(a)) * uint64(change)
	}
	return d.search(0, gap, hash, b)
}

// search makes the choices from one on. hash is linear in gap, so a choice updates it at once. Two states share
// a hash about once in 2^64, and the runner confirms every violation with exact states.
func (d *doubt) search(next int, gap []int64, hash uint64, b *budget) answer {
	if next == len(d.choices) {
		return yes
	}
	c := &d.choices[next]
	least := max(c.least, ceilDiv(c.afterFrom.low-gap[c.from], c.amount), ceilDiv(gap[c.to]-c.afterTo.high, c.amount))
	most := min(c.most, -ceilDiv(gap[c.from]-c.afterFrom.high, c.amount), -ceilDiv(c.afterTo.low-gap[c.to], c.amount))
	state := hash + weight(int64(-1-next))
	if least > most {
		return no
	} else if _, known := d.hopeless[state]; known {
		return no
	}
	shift := (weight(int64(c.from)) - weight(int64(c.to))) * uint64(c.amount)
	// From the middle outwards, since most sums lie there.
	for i := range most - least + 1 {
		times := least + (most-least)/2 + (i+1)/2*(i%2*2-1)
		if b.steps -= stepsPerState; b.steps < 0 {
			return tooHard
		}
		found := no
		if c.apply(gap, -times); c.afterFrom.has(gap[c.from]) && c.afterTo.has(gap[c.to]) {
			found = d.search(next+1, gap, hash+shift*uint64(times), b)
		}
		if c.apply(gap, times); found != no {
			return found
		}
	}
	if int64(len(d.hopeless))*bytesPerState < b.memory {
		d.hopeless[state] = struct{}{}
	}
	return no
}

// ceilDiv divides by a positive number, and rounds up.
func ceilDiv(a, b int64) int64 {
	if a > 0 {
		return (a-1)/b + 1
	}
	return a / b
}

// weight is an odd number that looks random, by the finalizer of SplitMix64.
func weight(n int64) uint64 {
	z := uint64(n+1<<32) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31 | 1
}
