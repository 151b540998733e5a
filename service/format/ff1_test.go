package format

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// These are samples 1, 2, 4, 5, 7 and 8 for NIST SP 800-38G: those of radix 10.
func TestFF1GivesNISTsSampleValues(t *testing.T) {
	key, err := hex.DecodeString("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94")
	require.NoError(t, err)
	const plain, tweak = 123456789, "9876543210"
	for _, sample := range []struct {
		keyBits int
		tweak   string
		want    int64
	}{
		{128, "", 2433477484}, {128, tweak, 6124200773},
		{192, "", 2830668132}, {192, tweak, 2496655549},
		{256, "", 6657667009}, {256, tweak, 1001623463},
	} {
		fast, l := newFF1(key[:sample.keyBits/8], []byte(sample.tweak), 10, 10), &lanes{}
		l.values[3] = plain
		fast.encrypt(l, []uint8{0, 3})
		assert.Equal(t, sample.want, l.values[3])
		assert.EqualValues(t, plain, fast.decrypt(sample.want))
	}
}

// plainFF1 follows the standard step by step, for halves of up to 96 bits.
func plainFF1(key, tweak []byte, radix, digits int, value *big.Int) *big.Int {
	block, _ := aes.NewCipher(key)
	size := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(int64(radix)), big.NewInt(int64(n)), nil) }
	u, v := digits/2, digits-digits/2
	left, right := new(big.Int).DivMod(value, size(v), new(big.Int))
	b := (new(big.Int).Sub(size(v), big.NewInt(1)).BitLen() + 7) / 8
	for round := range 10 {
		message := []byte{1, 2, 1, 0, 0, byte(radix), 10, byte(u), 0, 0, 0, byte(digits), 0, 0, 0, byte(len(tweak))}
		message = append(append(message, tweak...), make([]byte, (64-len(tweak)-b-1)%16)...)
		message = append(append(message, byte(round)), right.FillBytes(make([]byte, b))...)
		cipher.NewCBCEncrypter(block, make([]byte, 16)).CryptBlocks(message, message)
		y := new(big.Int).SetBytes(message[len(message)-16:][:4*((b+3)/4)+4])
		left, right = right, y.Mod(y.Add(y, left), size([]int{u, v}[round%2]))
	}
	return left.Add(left.Mul(left, size(v)), right)
}

func TestFF1FollowsTheStandardInEveryAlphabet(t *testing.T) {
	key, err := hex.DecodeString("2B7E151628AED2A6ABF7158809CF4F3C")
	require.NoError(t, err)
	// NIST's sample 3 is too wide for ff1, and vouches for plainFF1.
	sample, _ := new(big.Int).SetString("0123456789abcdefghi", 36)
	require.Equal(t, "a9tv40mll9kdu509eum", plainFF1(key, []byte("7777pqrs777"), 36, 19, sample).Text(36))

	rapid.Check(t, func(t *rapid.T) {
		radix := rapid.SampledFrom([]int{10, 32, 62}).Draw(t, "radix")
		digits := rapid.IntRange(4, mostDigits(radix)).Draw(t, "digits")
		plain, tweak := rapid.Int64Range(0, power(radix, digits)-1).Draw(t, "value"), []byte("2701")
		l := &lanes{values: [laneCount]int64{plain}}
		newFF1(key, tweak, radix, digits).encrypt(l, []uint8{0})
		require.Equal(t, plainFF1(key, tweak, radix, digits, big.NewInt(plain)).Int64(), l.values[0])
	})
}
