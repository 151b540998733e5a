package format

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
)

const (
	rounds    = 10
	laneCount = 32
)

// ff1 is the FF1 cipher of NIST SP 800-38G for numeral strings that fit 60 bits,
// which are held as integers.
//
// A half then has at most 30 bits, so the standard's b is at most 4 and its d
// is 8. Only the last block of P‖Q differs between rounds and values: the
// CBC-MAC of the blocks before it is computed once, which leaves one AES call a
// round.
type ff1 struct {
	block cipher.Block
	// modulus is radix^u and radix^v, the sizes of the left and right halves.
	modulus [2]uint64
	// head and tail[round] are the last block, with zero for the half, already
	// XORed with the MAC so far.
	head uint64
	tail [rounds]uint64
}

// lanes is scratch space for encrypting many values in step. A value's rounds
// depend on each other, but those of different values overlap in the CPU.
type lanes struct {
	values      [laneCount]int64
	walking     [laneCount]uint8
	left, right [laneCount]uint64
	blocks      [laneCount][aes.BlockSize]byte
}

// newFF1 panics unless key has an AES key's length.
func newFF1(key, tweak []byte, radix, digits int) *ff1 {
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err)
	}
	u := digits / 2
	c := &ff1{block: block, modulus: [2]uint64{uint64(power(radix, u)), uint64(power(radix, digits-u))}}
	b := (bits.Len64(c.modulus[1]-1) + 7) / 8

	message := []byte{1, 2, 1, 0, 0, byte(radix), rounds, byte(u)}
	message = binary.BigEndian.AppendUint32(message, uint32(digits))
	message = binary.BigEndian.AppendUint32(message, uint32(len(tweak)))
	message = append(message, tweak...)
	message = append(message, make([]byte, -(len(tweak)+b+1)&15+1+b)...)

	mac := make([]byte, aes.BlockSize)
	for ; len(message) > aes.BlockSize; message = message[aes.BlockSize:] {
		subtle.XORBytes(mac, mac, message)
		block.Encrypt(mac, mac)
	}
	subtle.XORBytes(mac, mac, message)
	c.head = binary.BigEndian.Uint64(mac)
	for round := range c.tail {
		c.tail[round] = binary.BigEndian.Uint64(mac[8:]) ^ uint64(round)<<(8*b)
	}
	return c
}

// fill writes the input of the round function for one half.
func (c *ff1) fill(block *[aes.BlockSize]byte, round int, half uint64) {
	binary.BigEndian.PutUint64(block[:], c.head)
	binary.BigEndian.PutUint64(block[8:], c.tail[round]^half)
}

// encrypt replaces l.values[i] with its ciphertext, for each i in which.
func (c *ff1) encrypt(l *lanes, which []uint8) {
	left, right, blocks := l.left[:len(which)], l.right[:len(which)], l.blocks[:len(which)]
	for lane, i := range which {
		left[lane], right[lane] = uint64(l.values[i])/c.modulus[1], uint64(l.values[i])%c.modulus[1]
	}
	for round := range rounds {
		for lane := range blocks {
			c.fill(&blocks[lane], round, right[lane])
		}
		for lane := range blocks {
			c.block.Encrypt(blocks[lane][:], blocks[lane][:])
		}
		modulus := c.modulus[round%2]
		for lane := range blocks {
			sum := left[lane] + binary.BigEndian.Uint64(blocks[lane][:])%modulus
			left[lane] = min(sum, sum-modulus) // the difference wraps when sum < modulus
		}
		left, right = right, left
	}
	for lane, i := range which {
		l.values[i] = int64(left[lane]*c.modulus[1] + right[lane])
	}
}

func (c *ff1) decrypt(value int64) int64 {
	left, right := uint64(value)/c.modulus[1], uint64(value)%c.modulus[1]
	var block [aes.BlockSize]byte
	for round := rounds - 1; round >= 0; round-- {
		c.fill(&block, round, left)
		c.block.Encrypt(block[:], block[:])
		modulus := c.modulus[round%2]
		left, right = (right+modulus-binary.BigEndian.Uint64(block[:])%modulus)%modulus, left
	}
	return int64(left*c.modulus[1] + right)
}
