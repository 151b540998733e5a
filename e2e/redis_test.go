package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func (s *scene) redisClient(addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestStockRedisClientsTakeIDsWithTheirDefaults(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		token  string
		secure bool
	}{{"", false}, {"s3cret", false}, {"", true}, {"s3cret", true}} {
		t.Run(fmt.Sprintf("token=%t,tls=%t", c.token != "", c.secure), func(t *testing.T) {
			s := newScene(t)
			addr, certificates := s.FreeAddr(), s.NewCertificates()
			node := s.prepare(testbed.Env{"FROND_REDIS_LISTEN": addr, "FROND_CLIENT_TOKENS": c.token})
			url, authority, cli := "redis://", "", s.RedisCLI(addr)
			if c.secure {
				node.UseTLS(certificates)
				url, authority, cli = "rediss://", certificates.CA, s.RedisCLI(addr, "--tls", "--cacert", certificates.CA)
			}
			if c.token != "" {
				url, cli.Args = url+":"+c.token+"@", append(cli.Args, "--no-auth-warning", "-a", c.token)
			}
			url += addr
			node.Start()
			node.WaitReady()

			cli.Stdin = strings.NewReader("INCR cli\nINCRBY cli 10\nINCR cli\nINCR cli\nFROND.NEXT cli 2\nINCR none\n")
			for tag, cmd := range map[string]*exec.Cmd{
				"cli": cli, "python": s.WithRedisPy("testdata/redis_client.py", url, authority), "node": s.WithIORedis("testdata/redis_client.js", url, authority),
			} {
				s.addTag(node, `{"biz_tag": "`+tag+`"}`)
				output, err := cmd.CombinedOutput()
				require.NoError(t, err, "%s", output)
				assert.Regexp(t, `^1\n11\n12\n13\n14\n15\nUNKNOWN_TAG there is no tag "none".*\n+$`, string(output), tag)
			}

			options, err := redis.ParseURL(url)
			require.NoError(t, err)
			if c.secure {
				options.TLSConfig.RootCAs = certificates.ClientConfig().RootCAs
			}
			client := redis.NewClient(options)
			defer client.Close()
			s.addTag(node, `{"biz_tag": "sale", "format": {"prefix": "SO", "digits": 4}}`)
			assert.EqualValues(t, 1, client.Incr(t.Context(), "demo").Val())
			assert.EqualValues(t, 100_001, client.IncrBy(t.Context(), "demo", 100_000).Val())
			assert.ErrorContains(t, client.Incr(t.Context(), "sale").Err(), "CONFLICT")
			assert.Equal(t, "SO0001", client.Do(t.Context(), "FROND.NEXT", "sale").Val())
			assert.Regexp(t, `^\d{19}$`, client.Do(t.Context(), "FROND.SNOWFLAKE", "a").Val())
			assert.Regexp(t, `^\[[-0-9a-f]{36} [-0-9a-f]{36}\]$`, fmt.Sprint(client.Do(t.Context(), "FROND.UUID", 2).Val()))
		})
	}
}

func TestPipelinedINCRsOfAStrictTagShareCommitsAndKeepOrder(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	var nodes []*testbed.Node
	var clients []*redis.Client
	for range 2 {
		addr := s.FreeAddr()
		node := s.start(testbed.Env{"FROND_REDIS_LISTEN": addr})
		node.WaitReady()
		nodes, clients = append(nodes, node), append(clients, s.redisClient(addr))
	}
	s.addTag(nodes[0], `{"biz_tag": "invoice", "strict": true}`)
	var last int64
	for round := range 6 {
		pipeline := clients[round%2].Pipeline()
		for range 200 {
			pipeline.Incr(t.Context(), "invoice")
		}
		replies, err := pipeline.Exec(t.Context())
		require.NoError(t, err)
		for _, reply := range replies {
			last++
			require.Equal(t, last, reply.(*redis.IntCmd).Val())
		}
	}
	commits := regexp.MustCompile(`frond_fetch_duration_seconds_count\{result="ok"\} (\d+)`).FindStringSubmatch(nodes[0].Call("GET", "/metrics", "").Body)
	assert.Len(t, commits[1], 1, "600 IDs take fewer than ten commits")
}

func TestStoppingANodeAnswersEveryRedisCommandThatTookAnID(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	addr := s.FreeAddr()
	node := s.start(testbed.Env{"FROND_REDIS_LISTEN": addr})
	node.WaitReady()
	s.addTag(node, `{"biz_tag": "invoice", "strict": true}`)
	client := s.redisClient(addr)
	var answered atomic.Int64
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for client.Incr(t.Context(), "invoice").Err() == nil {
				answered.Add(1)
			}
		})
	}
	s.eventually("IDs flow", func() bool { return answered.Load() > 100 })
	require.Zero(t, node.Stop())
	callers.Wait()
	assert.NotContains(t, node.Log(), "connections were cut")

	node.Start()
	assert.Equal(t, answered.Load()+1, s.redisClient(addr).Incr(t.Context(), "invoice").Val())
}
