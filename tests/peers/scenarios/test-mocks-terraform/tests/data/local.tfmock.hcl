mock_resource "local_file" {
defaults = { content_md5 = "shared" }
}
mock_data "local_file" {
defaults = { content = "shared" }
}
