package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/frond-id/frond/client"
)

func Example() {
	frond, err := client.New(client.Options{Nodes: []string{node.URL}, Token: "shop-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer frond.Close()

	orders := frond.Sequence("order")
	for range 3 {
		id, err := orders.Next(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(id, " ")
	}
	// Output: 1 2 3
}

func ExampleClient_Formatted() {
	frond, err := client.New(client.Options{Nodes: []string{node.URL}, Token: "shop-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer frond.Close()

	number, err := frond.Formatted(context.Background(), "invoice")
	fmt.Println(number, err)
	_, err = frond.Formatted(context.Background(), "receipt")
	fmt.Println(errors.Is(err, client.ErrUnknownTag))
	// Output:
	// INV-000001 <nil>
	// true
}

// User takes its primary key from Frond.
type User struct {
	ID   int64 `gorm:"primaryKey;autoIncrement:false"`
	Name string
}

var userIDs *client.Sequence

// BeforeCreate is the hook that GORM calls for each new row.
func (u *User) BeforeCreate(tx *gorm.DB) (err error) {
	if u.ID == 0 {
		u.ID, err = userIDs.Next(tx.Statement.Context)
	}
	return err
}

func ExampleSequence_gormPrimaryKey() {
	frond, err := client.New(client.Options{Nodes: []string{node.URL}, Token: "shop-token"})
	if err != nil {
		log.Fatal(err)
	}
	defer frond.Close()
	userIDs = frond.Sequence("user")

	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err != nil {
		log.Fatal(err)
	}
	var stored []User
	err = errors.Join(db.AutoMigrate(&User{}), db.Create([]User{{Name: "first"}, {Name: "second"}}).Error, db.Find(&stored).Error)
	fmt.Println(stored, err)
	// Output: [{5000 first} {5001 second}] <nil>
}
