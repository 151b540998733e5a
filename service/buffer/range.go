package buffer

// Range is the IDs from Start up to, but not including, End.
type Range struct{ Start, End int64 }

// Len returns the number of IDs in r.
func (r Range) Len() int64 { return r.End - r.Start }

// Held is a fetched range and how far it is used: Start ≤ Next < End.
type Held struct {
	Range
	Next int64
}

// stock is the ranges that a buffer holds, in the order it will issue them.
type stock []Held

func (s stock) left() (n int64) {
	for _, h := range s {
		n += h.End - h.Next
	}
	return n
}

// untilPrefetch returns how many more IDs can go before the next range is due,
// which is when a tenth of the only range held is gone.
func (s stock) untilPrefetch() int64 {
	if len(s) == 0 {
		return 0
	}
	last := s[len(s)-1]
	due := last.Start + (last.Len()-1)/10 + 1
	return s[:len(s)-1].left() + max(due-last.Next, 0)
}

// take removes the first n IDs, which must be there, and appends them to dst.
func (s *stock) take(n int64, dst []Range) []Range {
	for n > 0 {
		h := &(*s)[0]
		part := Range{h.Next, h.Next + min(n, h.End-h.Next)}
		if last := len(dst) - 1; last >= 0 && dst[last].End == part.Start {
			dst[last].End = part.End
		} else {
			dst = append(dst, part)
		}
		n -= part.Len()
		if h.Next = part.End; h.Next == h.End {
			*s = (*s)[1:]
		}
	}
	return dst
}

// firstRun returns the start of the first n consecutive IDs.
func (s stock) firstRun(n int64) (start int64, found bool) {
	var run Range
	for i, h := range s {
		if i == 0 || h.Next != run.End {
			run.Start = h.Next
		}
		if run.End = h.End; run.Len() >= n {
			return run.Start, true
		}
	}
	return 0, false
}

// leadingRun returns how many of the first IDs are consecutive.
func (s stock) leadingRun() (n int64) {
	for i := 0; i < len(s) && s[i].Next == s[0].Next+n; i++ {
		n += s[i].End - s[i].Next
	}
	return n
}

// restrict drops every ID outside allowed.
func (s *stock) restrict(allowed Range) {
	kept := (*s)[:0]
	for _, h := range *s {
		h.Start, h.Next, h.End = max(h.Start, allowed.Start), max(h.Next, allowed.Start), min(h.End, allowed.End)
		if h.Next < h.End {
			kept = append(kept, h)
		}
	}
	*s = kept
}
