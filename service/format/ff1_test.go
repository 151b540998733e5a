package format

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
		cipher, l := newFF1(key[:sample.keyBits/8], []byte(sample.tweak), 10, 10), &lanes{}
		l.values[3] = plain
		cipher.encrypt(l, []uint8{0, 3})
		assert.Equal(t, sample.want, l.values[3])
		assert.EqualValues(t, plain, cipher.decrypt(sample.want))
	}
}
