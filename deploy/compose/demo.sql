INSERT INTO leaf_alloc (biz_tag, max_id, step, description)
VALUES ('demo', 1, 1000, 'A tag to try Frond with');
