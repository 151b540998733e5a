// The test adds the manual's BeforeCreate hook to this program.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/frond-id/frond/client"
)

type User struct {
	ID   int64 `gorm:"primaryKey;autoIncrement:false"`
	Name string
}

var userIDs *client.Sequence

func main() {
	frond, err := client.New(client.Options{Nodes: strings.Split(os.Getenv("ID_NODES"), ","), Token: os.Getenv("ID_TOKEN")})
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
}
