package format

import "slices"

// luhn is the check character of one template: Luhn's, modulo the alphabet's
// size, over the characters of the date and the counter.
type luhn struct {
	*alphabet
	at int
	// doubled and single are the places that count twice and once. The last is
	// doubled, and so is every second one before it.
	doubled, single []int
	// twice is what a character adds to the sum in a doubled place.
	twice [256]uint8
	// completes is the check character for each sum.
	completes []byte
	// before is the character that lies one step before each.
	before [256]byte
}

// newLuhn returns nil for a template with no {C}.
func newLuhn(parts template, a *alphabet) *luhn {
	l := &luhn{alphabet: a, at: -1}
	for i := len(parts) - 1; i >= 0; i-- {
		switch p := parts[i]; {
		case p.text == checkPart:
			l.at = p.at
		case !p.fixed():
			for at := p.at + p.width - 1; at >= p.at; at-- {
				if len(l.doubled) == len(l.single) {
					l.doubled = append(l.doubled, at)
				} else {
					l.single = append(l.single, at)
				}
			}
		}
	}
	if l.at < 0 {
		return nil
	}
	radix := a.radix()
	for value, c := range []byte(a.characters) {
		l.twice[c] = uint8(2*value/radix + 2*value%radix)
		l.before[a.next[c]] = c
	}
	l.completes = make([]byte, (len(l.doubled)+len(l.single)+1)*radix)
	for sum := range l.completes {
		l.completes[sum] = a.characters[(radix-sum%radix)%radix]
	}
	return l
}

// seal writes the check character of id.
func (l *luhn) seal(id []byte) {
	sum := 0
	for _, at := range l.doubled {
		sum += int(l.twice[id[at]])
	}
	for _, at := range l.single {
		sum += int(l.value[id[at]])
	}
	id[l.at] = l.completes[sum]
}

// addOne is the alphabet's, and keeps the check characters right. Adding one
// adds one to the sum, or two in a doubled place, except at a carry and where
// the doubled value gains a second digit.
func (l *luhn) addOne(text []byte, place, stride int) {
	doubled, half, toCheck := slices.Contains(l.doubled, place), l.characters[l.radix()/2], l.at-place
	next, before := &l.next, &l.before
	for at := place; uint(at) < uint(len(text)); at += stride {
		c := next[text[at]]
		if c == '0' {
			id := text[at-place:][:stride]
			l.alphabet.addOne(id, place, stride)
			l.seal(id)
			continue
		}
		check := before[text[at+toCheck]]
		if doubled {
			if check = before[check]; c == half {
				check = before[check]
			}
		}
		text[at], text[at+toCheck] = c, check
	}
}
