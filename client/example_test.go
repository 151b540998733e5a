package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/frond-id/frond/client"
)

func Example() {
	frond, err := client.New(client.Options{Nodes: []string{"http://a:8080", "http://b:8080"}})
	if err != nil {
		log.Fatal(err)
	}
	defer frond.Close()

	id, err := frond.Sequence("order").Next(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(id)
}
