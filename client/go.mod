module github.com/frond-id/frond/client

go 1.22
